package api_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/api/control"
	"tend/internal/cluster"
	"tend/internal/daemon"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/internal/resources/fs"
)

const patience = time.Minute

// voter is a real daemon, alone in its cluster, that follows the deploys of production.
type voter struct {
	*testing.T
	host, stateDir, root string
	// local is the control socket's client, and remote the way in over TLS.
	local       api.Client
	remote      api.Door
	description *openapi3.T
}

func newVoter(t *testing.T) *voter {
	t.Parallel()
	return &voter{T: t, host: fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 1+rand.N(253)), stateDir: t.TempDir(), root: t.TempDir()}
}

func startVoter(t *testing.T) *voter { return newVoter(t).start(daemon.Options{}).connect() }

func (v *voter) start(options daemon.Options) *voter {
	kinds, err := schema.NewSet(fs.Kinds()...)
	v.check(err)
	options.Config = lang.Config{Kinds: kinds, Fleet: &fleet.Link{}, Name: "voter", StateDir: v.stateDir, Vars: map[string]string{"root": v.root}}
	options.Cluster, options.Log, options.Jobs = cluster.Config{Init: true, Listen: v.host + ":7400"}, slog.New(slog.DiscardHandler), 4
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- daemon.Run(ctx, options, nil) }()
	v.Cleanup(func() {
		stop()
		v.check(<-ended)
	})
	v.local.Add(api.Door{URL: "http://tend", Transport: control.Client{StateDir: v.stateDir}.Transport()})
	v.await("the voter to follow deploys", func() bool {
		list, err := api.ListNodes.Call(v.Context(), &v.local, api.Filter{})
		return err == nil && len(list.Nodes) == 1 && list.Nodes[0].Report != nil
	})
	return v
}

func (v *voter) connect() *voter {
	var err error
	v.remote, err = api.Trust{CA: must(v, api.GetSession, api.None{}).CA}.Door(v.host+":7402", "", "")
	v.check(err)
	var text json.RawMessage
	v.await("the API's port", func() bool {
		response, err := (&http.Client{Transport: v.remote.Transport}).Get(v.remote.URL + "/v1/openapi.json")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return json.NewDecoder(response.Body).Decode(&text) == nil
	})
	v.description, err = openapi3.NewLoader().LoadFromData(text)
	v.check(err)
	// A field that is not described is then a fault.
	for _, shape := range v.description.Components.Schemas {
		shape.Value.AdditionalProperties.Has = new(false)
	}
	return v
}

func (v *voter) check(err error) {
	v.Helper()
	if err != nil {
		v.Fatal(err)
	}
}

func (v *voter) await(what string, condition func() bool) {
	v.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			v.Fatal("gave up waiting for", what)
		}
	}
}

// must makes a request on the control socket.
func must[In, Out any](v *voter, endpoint api.Endpoint[In, Out], in In) Out {
	v.Helper()
	out, err := endpoint.Call(v.Context(), &v.local, in)
	v.check(err)
	return out
}

func (v *voter) token(role access.Role, environments ...string) string {
	v.Helper()
	return must(v, api.CreateToken, api.TokenOrder{Body: api.TokenTerms{Name: string(role), Roles: []access.Role{role}, Environments: environments}}).Text
}

// archive takes names and contents in turn.
func archive(files ...string) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	out := tar.NewWriter(zipped)
	for file := range slices.Chunk(files, 2) {
		_ = out.WriteHeader(&tar.Header{Name: file[0], Mode: 0o644, Size: int64(len(file[1]))})
		_, _ = out.Write([]byte(file[1]))
	}
	out.Close()
	zipped.Close()
	return packed.String()
}

func motd(text string) string {
	return archive("main.tend", `file "${vars["root"]}/motd" { content = "`+text+`" }`)
}

// submit gives a run once it has ended or needs a decision.
func (v *voter) submit(environment, program string, approve bool) deploy.Run {
	v.Helper()
	run := must(v, api.SubmitRun, api.Submission{
		Intent: api.Intent{Environment: environment, Pace: api.Pace{Bake: new(deploy.Span(0))}}, Approve: approve,
		Archive: func() io.ReadCloser { return io.NopCloser(strings.NewReader(program)) },
	})
	return must(v, api.GetRun, api.RunQuery{RunRef: api.RunRef{Run: run.ID}, Wait: deploy.Span(patience)}).Run
}

// open sends a request such as "GET /v1/runs" over TLS.
func (v *voter) open(token, line, body string, edits ...func(*http.Request)) *http.Response {
	v.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(v.Context(), method, v.remote.URL+path, strings.NewReader(body))
	v.check(err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for _, edit := range edits {
		edit(request)
	}
	response, err := (&http.Client{Transport: v.remote.Transport, Timeout: 2 * patience}).Do(request)
	v.check(err)
	return response
}

// expect sends a request, and gives the answer. That must have a status and some texts, and fit the description.
func (v *voter) expect(status int, token, line, body string, texts ...string) string {
	v.Helper()
	response := v.open(token, line, body)
	defer response.Body.Close()
	if response.StatusCode == status && response.Header.Get("Content-Type") == "text/event-stream" {
		return ""
	}
	answer, err := io.ReadAll(response.Body)
	v.check(err)
	if response.StatusCode != status || slices.ContainsFunc(texts, func(text string) bool { return !bytes.Contains(answer, []byte(text)) }) {
		v.Errorf("%s: %d %s, want %d with %q", line, response.StatusCode, answer, status, texts)
	}
	shape := v.description.Components.Schemas["api.Error"]
	if status < http.StatusBadRequest {
		shape = v.operation(response.Request).Responses.Status(status).Value.Content.Get(response.Header.Get("Content-Type")).Schema
	}
	v.expectFit(shape, answer)
	return string(answer)
}

func (v *voter) expectFit(shape *openapi3.SchemaRef, text []byte) {
	v.Helper()
	var decoded any
	v.check(json.Unmarshal(text, &decoded))
	if err := shape.Value.VisitJSON(decoded); err != nil {
		v.Errorf("%s does not fit %s: %.200v", text, shape.Ref, err)
	}
}

func (v *voter) operation(request *http.Request) *openapi3.Operation {
	routes := http.NewServeMux()
	for path := range v.description.Paths.Map() {
		routes.Handle(path, http.NotFoundHandler())
	}
	_, path := routes.Handler(request)
	return v.description.Paths.Value(path).GetOperation(request.Method)
}
