package logging

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"tend/resource"
)

func TestEveryLineIsOneObjectOfAStableForm(t *testing.T) {
	var out bytes.Buffer
	buffer := NewBuffer(&out)
	log := buffer.JSON(slog.LevelInfo, "web1")
	log.Debug("hidden")
	log.Error("failed", ResourceKey, resource.ID{Kind: "file", Name: "/a\n"}, "error", errors.New("two\nlines"), "took", 1500*time.Millisecond, "at", &url.URL{Path: "p"})
	_, _ = buffer.Write(make([]byte, bufferLimit+1))
	buffer.Close()

	want := `{"level":"ERROR","msg":"failed","version":1,"host":"web1","resource":{"kind":"file","name":"/a\n"},"error":"two\nlines","took":1.5,"at":"p"}
{"level":"WARN","msg":"log lines were dropped, since nothing was reading them","version":1,"host":"web1","lines":1}
`
	if got := regexp.MustCompile(`"time":"[^"]+",`).ReplaceAllString(out.String(), ""); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	for line := range strings.Lines(out.String()) {
		var entry struct{ Time time.Time }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Time.IsZero() {
			t.Errorf("%s: %v", line, err)
		}
	}
}
