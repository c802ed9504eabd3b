package fetch

import "tend/resources/internal/safefile"

func (d *download) Effective(func(string) bool) any {
	return safefile.Widest(d.Mode, safefile.File, false)
}

func (a *archive) Effective(func(string) bool) any {
	return struct {
		Dest string `tend:"dest"`
	}{a.dest()}
}
