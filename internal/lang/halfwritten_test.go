package lang

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"tend/internal/lang/assist"
)

// FuzzHalfWritten asks an editor's questions at any place in any text.
func FuzzHalfWritten(f *testing.F) {
	for _, marked := range []string{
		libraryModule + "site \"a\" { ro‸", libraryModule + "let u = url(\"a\", ‸\nlet v = 1", "file \"/a\" { content = \"${host.‸\" ",
		"for x in [{a = 1}] { if x.‸ {", "let s: {a: [int]?} = { ‸ }\n@file[‸", "assert policy.‸", "export file \"/a\" {}\ncollect fi‸",
	} {
		f.Add(strings.Replace(marked, "‸", "", 1), uint16(strings.Index(marked, "‸")))
	}
	editor := editing{Runtime: New(Config{Kinds: testConfig(f).Kinds, ReadOnly: true, Anonymous: true})}
	path := filepath.Join(f.TempDir(), "main.tend")
	f.Fuzz(func(t *testing.T, text string, cursor uint16) {
		if strings.Contains(text, "import") || strings.Contains(text, "plugin") || !utf8.ValidString(text) {
			t.Skip("it could read any file, or no editor sends it")
		}
		offset := min(int(cursor), len(text))
		viewOf := func(text string) *assist.View {
			buffers := assist.Buffers{}
			buffers.Set(path, text)
			return editor.View(t.Context(), buffers, path, offset)
		}
		if found := assist.Complete(text, offset, viewOf); found.Start > offset {
			t.Errorf("a completion at %d starts at %d", offset, found.Start)
		}
		view := viewOf(text)
		view.Call(offset)
		if span, symbols := view.Lookup(offset); len(symbols) > 0 && (span.IsZero() || span.Start > span.End) {
			t.Errorf("the name at %d has the place %+v", offset, span)
		}
	})
}
