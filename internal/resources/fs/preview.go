package fs

func (f *file) Innocuous() bool  { return f.Validator.IsZero() }
func (*dir) Innocuous() bool     { return true }
func (*symlink) Innocuous() bool { return true }

// Destroys counts an undo where the program cannot write the content again.
func (f *file) Destroys(undoing bool) bool { return undoing && f.State == present && !f.hasContent() }

// Destroys counts what deletes a tree, since its hard links and special files do not come back.
func (d *dir) Destroys(undoing bool) bool {
	return !undoing && (d.Purge || d.State == absent && d.deep())
}
