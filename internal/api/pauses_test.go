package api_test

import (
	"net/http"
	"strings"
	"testing"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/model/pause"
)

func TestAScopedTokenPausesOnlyWithinItsEnvironments(t *testing.T) {
	v := startVoter(t)
	v.setUp("staging")
	staging, production := v.token(access.Approver, "staging"), v.token(access.Approver, "production")
	for _, target := range []string{`{}`, `{"tag": "web"}`, `{"environment": "production"}`, `{"node": "voter"}`, `{"node": "-"}`, `{"node": "none"}`} {
		v.expect(http.StatusForbidden, staging, "POST /v1/pauses", target)
	}
	v.expect(http.StatusOK, staging, "POST /v1/pauses", `{"environment": "staging", "for": "1h"}`, "it reaches no node", `"until"`)
	v.expect(http.StatusOK, production, "POST /v1/pauses", `{"node": "voter", "reason": "theirs"}`, `"environment":"production"`)

	for _, node := range []string{"", api.Self} {
		id := must(v, api.CreatePause, api.Pausing{Body: api.PauseOrder{Target: pause.Target{Node: node}}}).ID
		v.expect(http.StatusForbidden, staging, "DELETE /v1/pauses/"+id, "")
	}
	if seen := v.expect(http.StatusOK, staging, "GET /v1/pauses", ""); strings.Count(seen, `"id"`) != 2 || strings.Contains(seen, "theirs") {
		t.Errorf("staging should see its own pause and the fleet's: %s", seen)
	}
	v.expect(http.StatusOK, production, "GET /v1/decisions", "", `"action":"pause"`, "theirs")
}

func TestBadPausesAreRefused(t *testing.T) {
	v := startVoter(t)
	admin := v.token(access.Admin)
	for body, text := range map[string]string{
		`{"resource": {"kind": "file"}}`:                  "both its kind and its name",
		`{"for": "-1h"}`:                                  "positive duration",
		`{"nodes": "voter"}`:                              "unknown field",
		`{"node": "voter", "environment": "staging"}`:     "voter is in production",
		`{"reason": "` + strings.Repeat("x", 2000) + `"}`: "1024 bytes",
	} {
		v.expect(http.StatusBadRequest, admin, "POST /v1/pauses", body, text)
	}
	v.expect(http.StatusNotFound, admin, "POST /v1/pauses", `{"node": "none"}`)
	v.expect(http.StatusNotFound, admin, "DELETE /v1/pauses/none", "")
	v.expect(http.StatusOK, admin, "GET /v1/pauses", "", `"pauses":[]`)
}
