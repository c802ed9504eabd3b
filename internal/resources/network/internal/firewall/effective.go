package firewall

func (s *spec) Effective(func(string) bool) any {
	return struct {
		Table string `tend:"table"`
	}{s.table().Name}
}
