// Package awstest is a local stand-in for the parts of AWS that tend calls, with their documented limits and errors.
package awstest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tend/internal/host/awsconfig"
	"tend/internal/host/outbound"
)

// The account's region, and its only credentials.
const (
	Region       = "eu-test-1"
	AccessKey    = "ASIAONLYFORTESTS0001"
	SecretKey    = "secret/key+only/for/tests"
	SessionToken = "session-token-only-for-tests"
)

// Account is what the server holds.
type Account struct {
	Parameters map[string]string
	// Secrets are by name and stage. Those that are not UTF-8 are binary.
	Secrets map[[2]string]string
	// Metadata is by the path under /latest/meta-data/.
	Metadata map[string]string
	// Logs are by group and stream.
	Logs    map[string]map[string][]LogEvent
	Metrics []Datum
	// Calls lists the operations and the metadata paths that were asked for.
	Calls []string
	// Fault, if set, may refuse an operation.
	Fault func(operation string) *awsconfig.Error
	// TokenStatus, if set, is how IMDS refuses to give a token. MetadataToken is the one that it gives.
	TokenStatus   int
	MetadataToken string
}

// Server answers for every service, at one address.
type Server struct {
	URL string
	// CredentialsFile has the credentials under [default].
	CredentialsFile string

	mu      sync.Mutex
	account Account
}

// Start starts one, until the test ends.
func Start(tb testing.TB) *Server {
	s := &Server{CredentialsFile: filepath.Join(tb.TempDir(), "credentials"), account: Account{
		Parameters: map[string]string{}, Secrets: map[[2]string]string{}, Logs: map[string]map[string][]LogEvent{},
		Metadata: instanceMetadata(), MetadataToken: "metadata-token",
	}}
	profile := fmt.Appendf(nil, "[default]\naws_access_key_id = %s\naws_secret_access_key = %s\naws_session_token = %s\n", AccessKey, SecretKey, SessionToken)
	if err := os.WriteFile(s.CredentialsFile, profile, 0o600); err != nil {
		tb.Fatal(err)
	}
	server := httptest.NewServer(s)
	tb.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Settings ask for facts and secrets, with the instance's credentials, and every endpoint here.
func (s *Server) Settings() awsconfig.Settings {
	return awsconfig.Settings{
		Facts: true, Secrets: true, Refresh: time.Second, Credentials: "instance", Region: Region, Route: outbound.Route{Proxy: outbound.NoProxy},
		Endpoints: map[string]string{"imds": s.URL, "ssm": s.URL, "secretsmanager": s.URL, "logs": s.URL, "monitoring": s.URL},
	}
}

// Client has the Settings.
func (s *Server) Client(tb testing.TB) *awsconfig.Client {
	client, err := awsconfig.New(s.Settings())
	if err != nil {
		tb.Fatal(err)
	}
	return client
}

// Config is the Settings, as a section of tend's config file.
func (s *Server) Config() string {
	config := fmt.Sprintf("[aws]\nfacts = true\nsecrets = true\nrefresh = '1s'\ncredentials = 'instance'\nregion = '%s'\nproxy = 'none'\n", Region)
	for service, address := range s.Settings().Endpoints {
		config += fmt.Sprintf("endpoint.%s = '%s'\n", service, address)
	}
	return config
}

// With lets a test read or change the account.
func (s *Server) With(use func(*Account)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(&s.account)
}

// Calls counts those of an operation, or of a metadata path.
func (s *Server) Calls(name string) (count int) {
	s.With(func(a *Account) {
		count = len(slices.DeleteFunc(slices.Clone(a.Calls), func(call string) bool { return call != name }))
	})
	return count
}

func refusal(code, message string) *awsconfig.Error {
	return &awsconfig.Error{Status: http.StatusBadRequest, Code: code, Message: message}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.HasPrefix(r.URL.Path, "/latest/") {
		s.account.serveMetadata(w, r)
		return
	}
	answer, fault := s.account.call(r, body)
	if w.Header().Set("Content-Type", r.Header.Get("Content-Type")); fault != nil {
		w.WriteHeader(fault.Status)
		answer = marshal(map[string]string{"__type": "com.amazonaws.test#" + fault.Code, "message": fault.Message})
	}
	_, _ = w.Write(answer)
}

func marshal[T any](document T) []byte {
	text, _ := json.Marshal(document)
	return text
}

type operation struct {
	service, json string
	serve         func(request) ([]byte, *awsconfig.Error)
}

// request has the fields of every operation.
type request struct {
	Name                        string
	WithDecryption              bool
	SecretID, VersionStage      string
	LogGroupName, LogStreamName string
	LogEvents                   []LogEvent
	Namespace                   string
	MetricData                  []Datum
	size                        int
}

func (a *Account) call(r *http.Request, body []byte) ([]byte, *awsconfig.Error) {
	target := r.Header.Get("X-Amz-Target")
	_, name, _ := strings.Cut(target, ".")
	a.Calls = append(a.Calls, name)
	op, known := map[string]operation{
		"AmazonSSM.GetParameter":                      {"ssm", "1.1", a.getParameter},
		"secretsmanager.GetSecretValue":               {"secretsmanager", "1.1", a.getSecretValue},
		"Logs_20140328.CreateLogGroup":                {"logs", "1.1", a.createLogGroup},
		"Logs_20140328.CreateLogStream":               {"logs", "1.1", a.createLogStream},
		"Logs_20140328.PutLogEvents":                  {"logs", "1.1", a.putLogEvents},
		"GraniteServiceVersion20100801.PutMetricData": {"monitoring", "1.0", a.putMetricData},
	}[target]
	input := request{size: len(body)}
	if !known || r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/x-amz-json-"+op.json || json.Unmarshal(body, &input) != nil {
		return nil, refusal("UnknownOperationException", target)
	}
	if fault := authenticate(r, op.service, body); fault != nil {
		return nil, fault
	}
	if a.Fault != nil {
		if fault := a.Fault(name); fault != nil {
			return nil, fault
		}
	}
	return op.serve(input)
}

// authenticate checks a Signature Version 4.
func authenticate(r *http.Request, service string, body []byte) *awsconfig.Error {
	stamp := r.Header.Get("X-Amz-Date")
	day, _, _ := strings.Cut(stamp, "T")
	scope := []string{day, Region, service, "aws4_request"}
	rest, known := strings.CutPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential="+AccessKey+"/"+strings.Join(scope, "/")+", SignedHeaders=")
	if !known || r.Header.Get("X-Amz-Security-Token") != SessionToken {
		return refusal("UnrecognizedClientException", "The security token included in the request is invalid.")
	}
	signed, signature, _ := strings.Cut(rest, ", Signature=")
	r.Header.Set("Host", r.Host)
	var headers string
	for name := range strings.SplitSeq(signed, ";") {
		headers += name + ":" + r.Header.Get(name) + "\n"
	}
	canonical := fmt.Sprintf("POST\n%s\n\n%s\n%s\n%x", r.URL.Path, headers, signed, sha256.Sum256(body))
	key := []byte("AWS4" + SecretKey)
	for _, part := range append(scope, fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, strings.Join(scope, "/"), sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	if signature != hex.EncodeToString(key) {
		return refusal("InvalidSignatureException", "The Canonical String for this request should have been '"+canonical+"'")
	}
	return nil
}
