package fetch

import "tend/internal/resources/internal/safefile"

func (d *download) Effective(func(string) bool) any {
	return safefile.Widest(d.Mode, safefile.File, false)
}

func (a *archive) Effective(func(string) bool) any {
	return struct {
		Dest string `tend:"dest"`
	}{a.dest()}
}
