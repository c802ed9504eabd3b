package awsconfig_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"tend/internal/host/awsconfig"
	"tend/internal/host/awsconfig/awstest"
)

func start(t *testing.T, change func(*awstest.Server, *awsconfig.Settings)) (*awstest.Server, *awsconfig.Client) {
	server := awstest.Start(t)
	server.With(func(a *awstest.Account) { a.Parameters["/db"] = "hunter2" })
	settings := server.Settings()
	if change != nil {
		change(server, &settings)
	}
	client, err := awsconfig.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return server, client
}

func expect(t *testing.T, want string) func(string, error) {
	return func(got string, err error) {
		t.Helper()
		if err != nil {
			got = err.Error()
		}
		if err == nil && got != want || !strings.Contains(got, want) || strings.Contains(got, awstest.SessionToken) || strings.Contains(got, awstest.SecretKey) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSecrets(t *testing.T) {
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	server, client := start(t, func(_ *awstest.Server, s *awsconfig.Settings) { s.Region = "" })
	server.With(func(a *awstest.Account) {
		a.Secrets = map[[2]string]string{{"key", "AWSCURRENT"}: "\xff\x00binary", {"key", "AWSPREVIOUS"}: "text"}
	})
	expect(t, "hunter2")(client.Parameter(t.Context(), "/db"))
	expect(t, "\xff\x00binary")(client.Secret(t.Context(), "key", "AWSCURRENT"))
	expect(t, "text")(client.Secret(t.Context(), "key", "AWSPREVIOUS"))
	_, noParameter := client.Parameter(t.Context(), "/none")
	_, noSecret := client.Secret(t.Context(), "none", "AWSCURRENT")
	if !errors.Is(noParameter, awsconfig.ErrNotFound) || !errors.Is(noSecret, awsconfig.ErrNotFound) {
		t.Error(noParameter, noSecret)
	}
	for _, path := range []string{"api/token", "dynamic/instance-identity/document", "meta-data/iam/security-credentials/node"} {
		if calls := server.Calls("/latest/" + path); calls != 1 {
			t.Errorf("%s was asked for %d times", path, calls)
		}
	}
}

func TestThrottlingIsRetriedAndAnOutageRemembered(t *testing.T) {
	t.Parallel()
	server, client := start(t, func(_ *awstest.Server, s *awsconfig.Settings) { s.Refresh = time.Hour })
	fail := func(times, status int, code string) {
		server.With(func(a *awstest.Account) {
			a.Calls, a.Fault = nil, func(string) *awsconfig.Error {
				if times--; times < 0 {
					return nil
				}
				return &awsconfig.Error{Status: status, Code: code}
			}
		})
	}
	fail(1, http.StatusBadRequest, "ThrottlingException")
	expect(t, "hunter2")(client.Parameter(t.Context(), "/db"))
	fail(1, http.StatusBadRequest, "AccessDeniedException")
	expect(t, "AccessDeniedException")(client.Parameter(t.Context(), "/db"))
	expect(t, "hunter2")(client.Parameter(t.Context(), "/db"))
	fail(1000, http.StatusServiceUnavailable, "Unavailable")
	for i := range 20 {
		expect(t, "Unavailable")(client.Parameter(t.Context(), fmt.Sprint("/", i)))
	}
	if calls := server.Calls("GetParameter"); calls == 0 || calls > 3 {
		t.Errorf("20 reads in an outage made %d calls", calls)
	}
}

func TestACredentialsFileIsReread(t *testing.T) {
	server, client := start(t, func(server *awstest.Server, s *awsconfig.Settings) {
		s.Credentials, s.Profile, s.Facts = "file:"+server.CredentialsFile, "tend", false
	})
	expect(t, "no aws_access_key_id and aws_secret_access_key under [tend]")(client.Parameter(t.Context(), "/db"))
	for key, want := range map[string]string{"stale": "InvalidSignatureException: The Canonical String", awstest.SecretKey: "hunter2"} {
		text := fmt.Sprintf("# keys\r\n[ tend ]\r\naws_access_key_id=%s\r\naws_secret_access_key = %s\r\naws_session_token = %s\r\n[other]\r\naws_access_key_id = x", awstest.AccessKey, key, awstest.SessionToken)
		if err := os.WriteFile(server.CredentialsFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		expect(t, want)(client.Parameter(t.Context(), "/db"))
	}
	if server.Calls("/latest/api/token") > 0 {
		t.Error("the metadata service was contacted")
	}
}

func TestCredentialsFromACommand(t *testing.T) {
	keys := fmt.Sprintf(`echo '{"Version": 1, "AccessKeyId": %q, "SecretAccessKey": %q, "SessionToken": %q`, awstest.AccessKey, awstest.SecretKey, awstest.SessionToken)
	for command, want := range map[string]string{keys + "}'": "hunter2", keys + "'": "did not print JSON", keys + "}'; exit 3": "ended with exit status 3"} {
		_, client := start(t, func(_ *awstest.Server, s *awsconfig.Settings) { s.Credentials = "process:" + command })
		expect(t, want)(client.Parameter(t.Context(), "/db"))
	}
}

func TestInstance(t *testing.T) {
	t.Parallel()
	server, client := start(t, nil)
	describe := func() (string, error) {
		instance, err := client.Instance(t.Context())
		return fmt.Sprintf("%s %q %v", instance.InstanceID, instance.PublicIP, instance.Tags), err
	}
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		server.With(func(a *awstest.Account) { a.TokenStatus = status })
		expect(t, fmt.Sprint("gives no IMDSv2 token: http response error StatusCode: ", status))(describe())
		expect(t, fmt.Sprint("gives no IMDSv2 token: http response error StatusCode: ", status))(client.Parameter(t.Context(), "/db"))
	}
	if server.Calls("/latest/dynamic/instance-identity/document") > 0 {
		t.Error("tend fell back to IMDSv1")
	}
	server.With(func(a *awstest.Account) { a.TokenStatus = 0 })
	expect(t, `i-0abc "" map[]`)(describe())
	server.With(func(a *awstest.Account) {
		a.MetadataToken = "the first has expired"
		a.Metadata = map[string]string{"public-ipv4": "198.51.100.7", "tags/instance": "Name\nrole", "tags/instance/Name": "web 1", "tags/instance/role": "web"}
	})
	expect(t, `i-0abc "198.51.100.7" map[Name:web 1 role:web]`)(describe())
	expect(t, "the instance has no IAM role")(client.Parameter(t.Context(), "/db"))
}
