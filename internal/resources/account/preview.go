package account

func (*user) Innocuous() bool   { return true }
func (*group) Innocuous() bool  { return true }
func (*sshKey) Innocuous() bool { return true }

// Destroys counts the loss of a home, and an undo, after which the user may come back with another id.
func (u *user) Destroys(undoing bool) bool { return undoing || u.State == absent && u.RemoveHome }
