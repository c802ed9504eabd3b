package process

// Innocuous holds since a check only looks for the program, and starts nothing.
func (*spec) Innocuous() bool { return true }
