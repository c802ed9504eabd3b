package service

func (s *spec) Effective(func(string) bool) any {
	return struct {
		Unit string `tend:"unit"`
	}{string(s.unit())}
}
