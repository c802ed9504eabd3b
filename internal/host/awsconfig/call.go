package awsconfig

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"tend/internal/base/routine"
	"tend/internal/host/outbound"
)

// Error is a service's refusal.
type Error struct {
	Status        int
	Code, Message string
}

func (e *Error) Error() string { return strings.TrimSuffix(e.Code+": "+e.Message, ": ") }

// ErrorCode is for the SDK's retryer.
func (e *Error) ErrorCode() string { return e.Code }

// HTTPStatusCode is for the SDK's retryer.
func (e *Error) HTTPStatusCode() int { return e.Status }

// HasCode reports whether err is an Error with one of the codes.
func HasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// protocol gives the prefix of a service's operations, and its version of AWS's JSON protocol.
func (s Service) protocol() (prefix, version string) {
	switch s {
	case SSM:
		return "AmazonSSM", "1.1"
	case Logs:
		return "Logs_20140328", "1.1"
	case Monitoring:
		return "GraniteServiceVersion20100801", "1.0"
	}
	return string(s), "1.1"
}

// Call makes one signed call, with the SDK's standard retries.
func Call[Output, Input any](ctx context.Context, c *Client, service Service, operation string, input Input) (output Output, err error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(input); err != nil {
		return output, err
	}
	for attempt := 1; ; attempt++ {
		answer, err := c.attempt(ctx, service, operation, body.Bytes())
		switch {
		case err == nil && len(answer) > 0 && json.Unmarshal(answer, &output) != nil:
			// The decoder's error may quote a secret.
			return output, fmt.Errorf("the answer to %s is not the JSON that AWS sends", operation)
		case err == nil || attempt == c.retryer.MaxAttempts() || !c.retryer.IsErrorRetryable(err):
			return output, err
		}
		delay, _ := c.retryer.RetryDelay(attempt, err) // The standard retryer's never fails.
		if !routine.Sleep(ctx, delay) {
			return output, err
		}
	}
}

func (c *Client) attempt(ctx context.Context, service Service, operation string, body []byte) ([]byte, error) {
	region, err := c.findRegion(ctx)
	if err != nil {
		return nil, err
	}
	credentials, err := c.credentials.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("no AWS credentials: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint(service, region), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	prefix, version := service.protocol()
	request.Header.Set("Content-Type", "application/x-amz-json-"+version)
	request.Header.Set("X-Amz-Target", prefix+"."+operation)
	digest := sha256.Sum256(body)
	// A signer remembers keys by their id, and so would miss a secret key that was corrected.
	if err := v4.NewSigner().SignHTTP(ctx, credentials, request, hex.EncodeToString(digest[:]), string(service), region, time.Now()); err != nil {
		return nil, err
	}
	// AWS answers a bad signature with the whole request, session token and all.
	hidden := []string{credentials.SessionToken, credentials.SecretAccessKey, credentials.AccessKeyID}
	answer, err := outbound.Do(c.http, request, hidden...)
	if err != nil || answer.OK() {
		return answer.Body, err
	}
	refusal := refusalIn(answer, hidden)
	if cache, ok := c.credentials.(*aws.CredentialsCache); ok && HasCode(refusal, "ExpiredTokenException", "ExpiredToken", "UnrecognizedClientException", "InvalidClientTokenId") {
		cache.Invalidate()
	}
	return nil, refusal
}

func refusalIn(answer outbound.Answer, hidden []string) *Error {
	var fault struct {
		Type    string `json:"__type"`
		Message string
	}
	_ = json.Unmarshal(answer.Body, &fault) // A proxy's page leaves the status to speak.
	code, _, _ := strings.Cut(cmp.Or(answer.Header.Get("X-Amzn-Errortype"), fault.Type), ":")
	code = code[strings.IndexByte(code, '#')+1:]
	return &Error{answer.Status, cmp.Or(outbound.Excerpt(code, hidden...), answer.String()), outbound.Excerpt(fault.Message, hidden...)}
}
