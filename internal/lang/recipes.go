package lang

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tend/internal/host/sourcefiles"
	"tend/internal/lang/recipe"
	"tend/internal/model/decl"
	"tend/internal/model/diag"
)

// Recipes tells how a program's declarations use secrets, without a look at any.
type Recipes struct{ book *recipe.Book }

// Recipes takes a function that identifies a file in the program's folder by what it holds.
func (p *Program) Recipes(identify func(path string) string) *Recipes {
	data := sync.OnceValue(func() string {
		sum := sha256.New()
		// A folder that cannot be read is identified by its path, so that it equals no other.
		_ = filepath.WalkDir(p.Folder(), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() && filepath.Ext(path) != sourcefiles.Extension {
				_, _ = fmt.Fprintf(sum, "%q %q", strings.TrimPrefix(path, p.Folder()), identify(path))
			}
			return nil
		})
		return fmt.Sprintf("%x", sum.Sum(nil))
	})
	code, _ := p.whole() // Without code, no recipe can be told.
	return &Recipes{recipe.Open(code, recipe.Files{At: identify, Data: data})}
}

// Of is the same in two programs only if they make the same of the same secrets. It is empty if that cannot be told.
func (r *Recipes) Of(declared *decl.Resource) string {
	var spans []diag.Span
	for ; declared != nil; declared = declared.Within {
		spans = append(spans, declared.Span)
	}
	slices.Reverse(spans)
	return r.book.Of(spans)
}
