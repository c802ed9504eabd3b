package runs

import "testing"

func FuzzWaveSize(f *testing.F) {
	for _, text := range []string{"3", "1%", "100%", "+0%", "9223372036854775807"} {
		f.Add(text, uint16(7))
	}
	f.Fuzz(func(t *testing.T, text string, nodes uint16) {
		count, percent, ok := parseSize(text)
		if !ok || nodes == 0 {
			return
		}
		size := pace{sizes: []string{text}}.size(0, int(nodes))
		if size < 1 || percent && size > int(nodes) || (percent && count == 100) && size != int(nodes) {
			t.Fatalf("%q of %d nodes is %d", text, nodes, size)
		}
	})
}
