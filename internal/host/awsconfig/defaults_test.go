package awsconfig

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// notebook is a transport that dials nothing.
type notebook struct {
	mu    sync.Mutex
	hosts []string
}

func (n *notebook) RoundTrip(r *http.Request) (*http.Response, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hosts = append(n.hosts, r.URL.Scheme+"://"+r.URL.Host)
	return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody, Header: http.Header{}}, nil
}

func TestWhomTheDefaultsWouldContact(t *testing.T) {
	for _, name := range []string{"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_EC2_METADATA_DISABLED", "AWS_SESSION_TOKEN"} {
		t.Setenv(name, "")
	}
	for _, c := range []struct {
		name, key string
		settings  Settings
		want      []string
	}{
		{"keys", "key", Settings{Credentials: "environment", Region: "eu-west-1"}, []string{"https://logs.eu-west-1.amazonaws.com"}},
		{"China", "key", Settings{Credentials: "environment", Region: "cn-north-1"}, []string{"https://logs.cn-north-1.amazonaws.com.cn"}},
		{"no keys", "", Settings{Credentials: "environment", Region: "eu-west-1"}, nil},
		{"no keys, but facts", "", Settings{Credentials: "environment", Region: "eu-west-1", Facts: true}, nil},
		{"no file", "key", Settings{Credentials: "file:" + t.TempDir() + "/none", Region: "eu-west-1"}, nil},
		{"the instance", "key", Settings{Credentials: "instance"}, []string{defaultIMDS}},
	} {
		t.Setenv("AWS_ACCESS_KEY_ID", c.key)
		t.Setenv("AWS_SECRET_ACCESS_KEY", c.key)
		asked := &notebook{}
		c.settings.Refresh = time.Minute
		client, err := newClient(c.settings, &http.Client{Transport: asked}, &http.Client{Transport: asked})
		if err != nil || len(asked.hosts) > 0 {
			t.Fatalf("%s: %v, after asking %v", c.name, err, asked.hosts)
		}
		if _, err := Call[struct{}](t.Context(), client, Logs, "PutLogEvents", struct{}{}); err == nil || !slices.Equal(slices.Compact(asked.hosts), c.want) {
			t.Errorf("%s: %v, after asking %v", c.name, err, asked.hosts)
		}
	}
}

func TestSettings(t *testing.T) {
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	if none, err := New(Settings{Region: "eu-west-1"}); none != nil || err != nil || none.GivesFacts() || none.GivesSecrets() || none.Signs() {
		t.Errorf("nothing was asked for, and there is %v, %v", none, err)
	}
	for want, settings := range map[string]Settings{
		"needs a region":           {Credentials: "environment"},
		"not an AWS region":        {Credentials: "environment", Region: "x.example/"},
		"must be instance, envi":   {Credentials: "file:"},
		"~ is not expanded":        {Credentials: "file:~/.aws/credentials"},
		ErrNoCredentials.Error():   {Secrets: true},
		`no service is named "s3"`: {Facts: true, Endpoints: map[string]string{"s3": "http://127.0.0.1:1"}},
		"ssm: it must be a URL":    {Facts: true, Endpoints: map[string]string{"ssm": "127.0.0.1"}},
	} {
		settings.Refresh = time.Minute
		if _, err := New(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
