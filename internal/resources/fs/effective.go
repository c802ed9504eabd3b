package fs

import "tend/internal/resources/internal/safefile"

func (f *file) Effective(isSecret func(string) bool) any {
	return safefile.Widest(f.Mode, safefile.File, isSecret("content") || isSecret("source"))
}

func (d *dir) Effective(func(string) bool) any {
	return safefile.Widest(d.Mode, safefile.Folder, false)
}
