package service

// Innocuous holds since a check only asks systemd about the unit.
func (*spec) Innocuous() bool { return true }
