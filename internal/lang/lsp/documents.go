package lsp

import (
	"net/url"
	"path/filepath"

	"tend/internal/host/sourcefiles"
	"tend/internal/lang/assist"
	"tend/internal/model/diag"
)

// document is one version of an open file. It never changes.
type document struct {
	*text
	uri, path string
	version   int32
}

// documents holds what is open, by URI.
type documents map[string]*document

func (all documents) buffers() assist.Buffers {
	buffers := assist.Buffers{}
	for _, d := range all {
		buffers.Set(d.path, d.content)
	}
	return buffers
}

// pathOf gives a buffer that is not a file a path beside which nothing can lie.
func pathOf(uri string) string {
	if parsed, err := url.Parse(uri); err == nil && parsed.Scheme == "file" && filepath.IsAbs(parsed.Path) {
		return filepath.Clean(parsed.Path)
	}
	return filepath.Join("/dev/null", url.PathEscape(uri)+sourcefiles.Extension)
}

// locator turns spans into locations. An open file is named as the editor spells it.
type locator struct {
	unit encoding
	// open is by real path.
	open  map[string]*document
	files map[*diag.File]*document
}

func (all documents) locator(unit encoding) locator {
	l := locator{unit, map[string]*document{}, map[*diag.File]*document{}}
	for _, d := range all {
		l.open[assist.RealPath(d.path)] = d
	}
	return l
}

// locate fails for a span that is in no file.
func (l locator) locate(span diag.Span) (_ location, ok bool) {
	if span.IsZero() || !filepath.IsAbs(span.File.Name) {
		return location{}, false
	}
	d := l.files[span.File]
	if d == nil {
		if d = l.open[assist.RealPath(span.File.Name)]; d == nil {
			uri := url.URL{Scheme: "file", Path: span.File.Name}
			d = &document{text: newText(span.File.Text, l.unit), uri: uri.String()}
		}
		l.files[span.File] = d
	}
	return location{d.uri, d.between(int(span.Start), int(span.End))}, true
}
