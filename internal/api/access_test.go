package api_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const everyone = "viewer deployer approver policy-admin admin"

// guards says, apart from the code, who may use each route, and with which scope:
// one that has the environment (named), only all (whole), or any.
func guards() map[string]struct{ roles, scope string } {
	return map[string]struct{ roles, scope string }{
		"POST /v1/environments/{environment}/runs":     {"deployer admin", "named"},
		"POST /v1/environments/{environment}/rollback": {"approver admin", "named"},
		"PUT /v1/environments/{environment}/settings":  {"admin", "named"},
		"GET /v1/environments":                         {everyone, "any"},
		"GET /v1/runs":                                 {everyone, "any"},
		"GET /v1/runs/{run}":                           {everyone, "named"},
		"GET /v1/runs/{run}/plan":                      {everyone, "named"},
		"POST /v1/runs/{run}/override":                 {"policy-admin admin", "named"},
		"POST /v1/runs/{run}/approve":                  {"approver admin", "named"},
		"POST /v1/runs/{run}/discard":                  {"deployer approver admin", "named"},
		"GET /v1/nodes":                                {everyone, "any"},
		"PATCH /v1/nodes/{node}/labels":                {"admin", "whole"},
		"GET /v1/policies":                             {everyone, "any"},
		"PUT /v1/policies/{policy}":                    {"policy-admin admin", "named"},
		"DELETE /v1/policies/{policy}":                 {"policy-admin admin", "named"},
		"GET /v1/tokens":                               {"admin", "any"},
		"POST /v1/tokens":                              {"admin", "named"},
		"DELETE /v1/tokens/{token}":                    {"admin", "named"},
		"GET /v1/session":                              {everyone, "any"},
		"DELETE /v1/session":                           {everyone, "any"},
		"GET /v1/git":                                  {everyone, "whole"},
		"PUT /v1/git":                                  {"admin", "whole"},
		"DELETE /v1/git":                               {"admin", "whole"},
		"POST /v1/git/look":                            {"deployer admin", "whole"},
		"POST /v1/git/webhook":                         {},
		"GET /v1/decisions":                            {everyone, "any"},
		"GET /v1/events":                               {everyone, "any"},
		"GET /v1/fleet":                                {everyone, "any"},
		"GET /v1/fleet/timeline":                       {everyone, "any"},
		"GET /v1/cluster":                              {everyone, "any"},
		"GET /v1/pauses":                               {everyone, "any"},
		"GET /v1/sessions":                             {everyone, "any"},
		"GET /v1/nodes/{node}/status":                  {everyone, "any"},
		"GET /v1/nodes/{node}/graph":                   {everyone, "any"},
		"GET /v1/nodes/{node}/why":                     {everyone, "any"},
		"GET /v1/nodes/{node}/history":                 {everyone, "any"},
		"GET /v1/nodes/{node}/history/stream":          {everyone, "any"},
		"GET /v1/nodes/{node}/history/verify":          {everyone, "any"},
		"POST /v1/pauses":                              {"approver admin", "any"},
		"DELETE /v1/pauses/{pause}":                    {"approver admin", "any"},
		"POST /v1/links":                               {everyone, "any"},
		"DELETE /v1/sessions/{session}":                {everyone, "any"},
		"GET /v1/signin":                               {},
		"POST /v1/signin/token":                        {},
		"POST /v1/signin/link":                         {},
		"POST /v1/signin/ldap":                         {},
		"GET /v1/signin/oidc":                          {},
		"GET /v1/signin/oidc/callback":                 {},
		"GET /v1/openapi.json":                         {},
	}
}

func TestTheDescriptionHasEveryRouteAndRole(t *testing.T) {
	v := startVoter(t)
	v.check(v.description.Validate(t.Context()))
	described, want := map[string]string{}, map[string]string{}
	for path, item := range v.description.Paths.Map() {
		for method, operation := range item.Operations() {
			roles, _ := operation.Extensions["x-roles"].([]any)
			described[method+" "+path] = strings.Trim(fmt.Sprint(roles), "[]")
		}
	}
	for route, guard := range guards() {
		want[route] = guard.roles
	}
	if diff := cmp.Diff(want, described); diff != "" {
		t.Error(diff)
	}
	sources, err := filepath.Glob("*.go")
	v.check(err)
	var declared []string
	for _, path := range sources {
		source, err := os.ReadFile(path)
		v.check(err)
		for _, match := range regexp.MustCompile(`(?m)Endpoint\[.*= "(.*)"$`).FindAllSubmatch(source, -1) {
			declared = append(declared, string(match[1]))
		}
	}
	slices.Sort(declared)
	if diff := cmp.Diff(declared, slices.Sorted(maps.Keys(described))); diff != "" {
		t.Error(diff)
	}
	if roles := v.description.Components.Schemas["access.Grant"].Value.Properties["roles"].Value.Items.Value.Enum; fmt.Sprint(roles) != fmt.Sprint(access.Roles()) {
		t.Errorf("the roles are described as %v", roles)
	}
}

func TestEveryRouteIsGuarded(t *testing.T) {
	v := startVoter(t)
	run := v.submit("production", motd("one"), false)
	must(v, api.InstallPolicy, api.Installation{PolicyRef: api.PolicyRef{Policy: "kept"}, Body: api.PolicyTerms{
		Level: deploy.Advisory, Environments: access.Scope{"production"}, Source: `assert true, "never"`,
	}})
	tokens, elsewhere, here := map[string]string{}, v.token(access.Admin, "staging"), v.token(access.Admin, "production")
	for role := range strings.FieldsSeq(everyone) {
		tokens[role] = v.token(access.Role(role))
	}
	revoked := v.token(access.Admin)
	v.expect(200, revoked, "DELETE /v1/session", "")
	expired := must(v, api.CreateToken, api.TokenOrder{Body: api.TokenTerms{Name: "brief", Roles: []access.Role{access.Admin}, TTL: 1}}).Text
	forged := tokens["admin"][:strings.LastIndex(tokens["admin"], ".")+1] + strings.Repeat("A", 26)
	before := must(v, api.ListDecisions, api.Listing{})

	names := strings.NewReplacer("{environment}", "production", "{run}", fmt.Sprint(run.ID), "{node}", "voter", "{policy}", "kept", "{token}", strings.Split(here, ".")[1])
	for route, guard := range guards() {
		if guard.roles == "" {
			continue
		}
		line := names.Replace(route)
		for _, token := range []string{"", "nonsense", revoked, expired, forged} {
			v.expect(401, token, line, "", `"unauthenticated"`)
		}
		for role, token := range tokens {
			if !slices.Contains(strings.Fields(guard.roles), role) {
				v.expect(403, token, line, "", "that takes the role")
			} else {
				// It gets past the guard, and is then refused for its parameter before it can change anything.
				v.expect(400, token, line+"?unheard_of=1", "", "has no parameter")
			}
		}
		if guard.scope != "any" {
			v.expect(403, elsewhere, line, "", "only for staging")
		}
		if guard.scope == "whole" {
			v.expect(403, here, line, "", "all environments")
		} else {
			v.expect(400, here, line+"?unheard_of=1", "", "has no parameter")
		}
	}
	v.expect(403, tokens["deployer"], "POST /v1/environments/production/runs?approve=true", motd("two"), "may not approve")
	if diff := cmp.Diff(before, must(v, api.ListDecisions, api.Listing{})); diff != "" {
		t.Error("a refused request has decided something:", diff)
	}
}

func TestAScopeCannotBeLeft(t *testing.T) {
	v := startVoter(t)
	root := v.token(access.Admin)
	staging := must(v, api.CreateToken, api.TokenOrder{Body: api.TokenTerms{
		Name: "lead", Roles: []access.Role{access.Admin}, Environments: access.Scope{"staging"}, TTL: fleet.Duration(10 * patience),
	}})
	policy := func(environments string) string {
		return `{"level": "advisory", "source": "assert true, 'never'", "environments": [` + environments + `]}`
	}
	v.setUp("staging")
	v.submit("production", motd("one"), false)
	v.submit("staging", motd("two"), false)
	v.token(access.Viewer, "production", "staging")
	v.expect(200, root, "PUT /v1/policies/all", policy(""))
	v.expect(200, root, "PUT /v1/policies/both", policy(`"production", "staging"`))
	v.expect(200, root, "PUT /v1/policies/theirs", policy(`"production"`))

	for _, wider := range []string{"", `"production"`, `"staging", "production"`} {
		v.expect(403, staging.Text, "PUT /v1/policies/mine", policy(wider))
		v.expect(403, staging.Text, "POST /v1/tokens", `{"name": "x", "roles": ["viewer"], "environments": [`+wider+`]}`)
	}
	for _, name := range []string{"all", "both", "theirs"} {
		v.expect(403, staging.Text, "PUT /v1/policies/"+name, policy(`"staging"`))
		v.expect(403, staging.Text, "DELETE /v1/policies/"+name, "")
	}
	v.expect(403, staging.Text, "DELETE /v1/tokens/"+strings.Split(root, ".")[1], "")
	v.expect(200, staging.Text, "PUT /v1/policies/mine", policy(`"staging"`))
	var child api.NewToken
	v.check(json.Unmarshal([]byte(v.expect(200, staging.Text, "POST /v1/tokens", `{"name": "child", "roles": ["admin"], "environments": ["staging"], "ttl": "never"}`)), &child))
	if !child.Expires.Equal(staging.Expires) {
		t.Errorf("a token that expires at %s has made one that does at %s", staging.Expires, child.Expires)
	}

	for list, has := range map[string]string{"runs": "staging", "environments": "staging", "nodes": "[]", "policies": `"both"`, "tokens": "child", "decisions": "run 2"} {
		v.expect(200, root, "GET /v1/"+list, "", "production")
		if answer := v.expect(200, staging.Text, "GET /v1/"+list, "", has); strings.Contains(answer, "production") || strings.Contains(answer, "theirs") {
			t.Errorf("staging's %s tell of production: %s", list, answer)
		}
	}
	for _, list := range []string{"runs", "nodes", "decisions", "events"} {
		v.expect(403, staging.Text, "GET /v1/"+list+"?environment=production", "")
	}
	if v.expect(403, staging.Text, "GET /v1/runs/1", "") != v.expect(403, staging.Text, "GET /v1/runs/99", "") {
		t.Error("another's run can be told from none")
	}
	v.expect(200, staging.Text, "DELETE /v1/tokens/"+child.ID, "")
	v.expect(200, staging.Text, "DELETE /v1/policies/mine", "")
}
