package network

func (s *addressSpec) Effective(func(string) bool) any {
	cidr, _ := s.parse() // One that is not valid is never enforced.
	return struct {
		CIDR string `tend:"cidr"`
	}{cidr.String()}
}

func (s *routeSpec) Effective(func(string) bool) any {
	return struct {
		To string `tend:"to"`
	}{s.route().To.String()}
}
