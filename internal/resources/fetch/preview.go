package fetch

// Destroys counts what may throw local work away.
func (c *checkout) Destroys(undoing bool) bool { return c.Force && !undoing }
