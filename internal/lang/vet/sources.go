package vet

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"tend/internal/lang/ir"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// missingSources is for a program that is about to be shipped, so that nothing can still put a file beside it.
func missingSources(stmt *ir.Resource, dir, confine string) (faults diag.List) {
	for _, field := range stmt.Fields {
		if field.Role != ir.SourcePath {
			continue
		}
		for _, choice := range choices(field.Value) {
			v, ok := literal(choice)
			if !ok || v.Kind() != value.StrKind || v.Str() == "" || filepath.IsAbs(v.Str()) {
				continue
			}
			path := filepath.Join(dir, v.Str())
			if inside, _ := filepath.Rel(confine, path); confine != "" && !filepath.IsLocal(inside) {
				continue
			}
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				faults = append(faults, diag.Errorf(choice.Where(), "%s: the program has no file %s", field.Name, v))
			}
		}
	}
	return faults
}
