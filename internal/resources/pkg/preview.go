package pkg

// Destroys counts a removal, whose scripts may delete data, and a change of version, since the earlier one may be offered no more.
func (p *pkg) Destroys(undoing bool) bool {
	if undoing {
		return !p.removes()
	}
	return p.removes() || p.State == latest || p.Version != ""
}
