package gitrepo

import (
	"bufio"
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzListing(f *testing.F) {
	f.Add("100644 blob a1       5\tsite/main.tend\x00160000 commit b2 -\tvendor\x00")
	f.Add("120000 blob a1 1\tsite\x00100755 blob b2 7\tsite/run\x00")
	f.Add("100644 blob a1 9\t../.GIT/config\x00")
	f.Add("100644 blob a1 -90\ta\x00100644 blob b2 150\tb\x00")
	f.Fuzz(func(t *testing.T, listing string) {
		limits := Limits{Files: 4, Size: 100}
		files, err := readListing(bufio.NewReader(strings.NewReader(listing)), limits)
		if err != nil {
			if !errors.Is(err, ErrUnfit) {
				t.Fatalf("it would be tried again, after %v", err)
			}
			return
		}
		for i, a := range files {
			if !filepath.IsLocal(a.path) || a.size < 0 || a.size > limits.Size || i >= limits.Files {
				t.Fatalf("it takes %+v", a)
			}
			for j, b := range files {
				if i != j && strings.HasPrefix(b.path+"/", a.path+"/") {
					t.Fatalf("%q would be written through %q", b.path, a.path)
				}
			}
		}
	})
}
