package edit

func (h *hostsEntry) Effective(func(string) bool) any {
	return struct {
		Host string `tend:"host"`
	}{h.host()}
}

func (s *setting) Effective(func(string) bool) any {
	return struct {
		Key string `tend:"key"`
	}{s.key()}
}
