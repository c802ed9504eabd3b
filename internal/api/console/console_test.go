package console

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

func request(method, target, etag string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, target, nil)
	r.Header.Set("If-None-Match", etag)
	Handler().ServeHTTP(w, r)
	return w
}

func TestEveryFileIsReachedFromThePage(t *testing.T) {
	reference := regexp.MustCompile(`(?:} from |import\(|<link .*href=|src=|src: )"([^"]+)"`)
	reached := map[string]bool{}
	var visit func(target string)
	visit = func(target string) {
		if reached[target] {
			return
		}
		reached[target] = true
		w := request(http.MethodGet, target, "")
		if kind := w.Header().Get("Content-Type"); w.Code != http.StatusOK || kind == "application/octet-stream" {
			t.Errorf("%s has the status %d, and the type %s", target, w.Code, kind)
		}
		for _, found := range reference.FindAllStringSubmatch(w.Body.String(), -1) {
			if strings.HasPrefix(found[1], "/assets/") {
				visit(found[1])
			} else {
				visit(path.Join(path.Dir(target), found[1]))
			}
		}
	}
	visit("/")
	err := fs.WalkDir(files, "assets", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !reached["/"+name] {
			t.Errorf("nothing uses %s", name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryAnswerHasThePolicy(t *testing.T) {
	etag := request(http.MethodGet, "/assets/main.js", "").Header().Get("ETag")
	for _, c := range []struct {
		method, target, etag string
		status               int
	}{
		{http.MethodGet, "/", etag, http.StatusOK},
		{http.MethodGet, "/assets/main.js", etag, http.StatusNotModified},
		{http.MethodGet, "/assets/", "", http.StatusNotFound},
		{http.MethodGet, "/assets/core", "", http.StatusNotFound},
		{http.MethodGet, "/assets/../console.go", "", http.StatusNotFound},
		{http.MethodPost, "/", "", http.StatusMethodNotAllowed},
	} {
		w := request(c.method, c.target, c.etag)
		policy := w.Header().Get("Content-Security-Policy")
		if w.Code != c.status || !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s %s has the status %d, want %d, and the policy %q", c.method, c.target, w.Code, c.status, policy)
		}
	}
}
