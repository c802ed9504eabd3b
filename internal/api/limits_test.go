package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"tend/internal/api/access"
)

func TestSizesAreLimited(t *testing.T) {
	v := startVoter(t)
	admin := v.token(access.Admin)
	padded := func(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }
	labels := func(count, size int) string {
		all := map[string]string{}
		for i := range count {
			all[fmt.Sprintf("k%03d", i)] = strings.Repeat("v", size-len("k000"))
		}
		text, _ := json.Marshal(all)
		return string(text)
	}
	for _, c := range []struct {
		within, beyond, status int
		refusal                string
		request                func(size int) (line, body string)
	}{
		{1 << 20, 2 << 20, 413, "1 MiB", func(n int) (string, string) {
			return "POST /v1/tokens", padded(`{"name": "x", "roles": ["viewer"]}`, n)
		}},
		{128 << 10, 250 << 10, 400, "131072", func(n int) (string, string) {
			return "PUT /v1/policies/p", `{"level": "advisory", "source": "` + padded("assert len(policy.resources()) >= 0, 'x'", n) + `"}`
		}},
		{1024, 500_000, 400, "1024 bytes", func(n int) (string, string) {
			return "POST /v1/pauses", `{"node": "voter", "reason": "` + strings.Repeat("r", n) + `"}`
		}},
		{1024, 500_000, 400, "1024 bytes", func(n int) (string, string) { return "PATCH /v1/nodes/voter/labels", labels(1, n) }},
		{64, 999, 400, "64 labels", func(n int) (string, string) { return "PATCH /v1/nodes/voter/labels", labels(n, 8) }},
		{64, 300, 400, "64 conditions", func(n int) (string, string) { return "GET /v1/fleet?" + strings.Repeat("where=cpus&", n), "" }},
	} {
		line, body := c.request(c.within)
		v.expect(200, admin, line, body)
		line, body = c.request(c.beyond)
		v.expect(c.status, admin, line, body, c.refusal)
	}
	response := v.open(admin, "GET /v1/runs", "", func(r *http.Request) { r.Header.Set("X-Padding", strings.Repeat("x", 31<<10)) })
	if response.Body.Close(); response.StatusCode != http.StatusOK {
		t.Errorf("31 KiB of headers get %s", response.Status)
	}
}

func TestPausesAreLimited(t *testing.T) {
	v := startVoter(t)
	admin := v.token(access.Admin)
	for i := range 256 {
		v.expect(200, admin, "POST /v1/pauses", fmt.Sprintf(`{"tag": "t%d"}`, i))
	}
	v.expect(409, admin, "POST /v1/pauses", `{"tag": "more"}`, "256 pauses")
}
