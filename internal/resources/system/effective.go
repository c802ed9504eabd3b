package system

func (m *mount) Effective(func(string) bool) any {
	return struct {
		Options []string `tend:"options"`
	}{m.options()}
}
