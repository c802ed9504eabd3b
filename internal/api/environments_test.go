package api_test

import (
	"net/http"
	"testing"

	"tend/internal/api"
	"tend/internal/api/access"
)

func (v *voter) setUp(environment string) {
	v.Helper()
	must(v, api.SetEnvironment, api.Configuration{Environment: environment})
}

func TestNothingIsDoneToAMisspeltEnvironment(t *testing.T) {
	v := startVoter(t)
	admin := v.token(access.Admin)
	for line, body := range map[string]string{
		"POST /v1/environments/prodution/runs":                motd("one"),
		"POST /v1/environments/prodution/runs?approve=true":   motd("one"),
		"POST /v1/environments/prodution/runs?plan_only=true": motd("one"),
		"POST /v1/environments/prodution/rollback":            "",
		"POST /v1/pauses":    `{"environment": "prodution"}`,
		"PUT /v1/policies/p": `{"level": "advisory", "source": "assert true", "environments": ["production", "prodution"]}`,
		"PUT /v1/git":        `{"url": "file:///nowhere", "branches": [{"name": "main", "environment": "prodution"}]}`,
	} {
		v.expect(http.StatusNotFound, admin, line, body, `did you mean \"production\"`)
	}
	if all := must(v, api.ListEnvironments, api.None{}).Environments; len(all) != 1 {
		t.Errorf("the environments are %v", all)
	}

	v.expect(http.StatusNotFound, admin, "POST /v1/environments/qa/runs", motd("one"), "(production)", "tend deploys set qa")
	v.setUp("qa")
	if run := v.submit("qa", motd("one"), false); !api.Undecided(run.State) {
		t.Errorf("a run to an environment that is set up is %s", run.State)
	}
}
