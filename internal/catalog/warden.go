package catalog

// Warden decides which specs may be enforced.
type Warden interface {
	// Save stores what must outlast a restart.
	Save() error
}

// Police has w, which may be nil, judge the whole graph at the next Commit, and every change after it.
func (c *Catalog) Police(w Warden) { c.warden = w }

// SaveRulings is for a catalog that is enforced. Call it after each Commit, before the engine is told.
func (c *Catalog) SaveRulings() error {
	if c.warden == nil {
		return nil
	}
	return c.warden.Save()
}
