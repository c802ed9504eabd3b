package awstest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"tend/internal/host/awsconfig"
)

const fortnight = 14 * 24 * time.Hour

// LogEvent is one in CloudWatch Logs.
type LogEvent struct {
	Timestamp int64
	Message   string
}

// Datum is a point of a metric.
type Datum struct {
	MetricName string
	Dimensions []struct{ Name, Value string }
	Timestamp  float64
	Value      float64
}

func instanceMetadata() map[string]string {
	return map[string]string{
		"iam/security-credentials/": "node",
		"iam/security-credentials/node": string(marshal(map[string]string{
			"Code": "Success", "AccessKeyId": AccessKey, "SecretAccessKey": SecretKey, "Token": SessionToken,
			"Expiration": time.Now().Add(6 * time.Hour).UTC().Format(time.RFC3339),
		})),
	}
}

// serveMetadata is IMDS where tokens are required.
func (a *Account) serveMetadata(w http.ResponseWriter, r *http.Request) {
	const lifetimeHeader = "X-aws-ec2-metadata-token-ttl-seconds"
	a.Calls = append(a.Calls, r.URL.Path)
	lifetime, _ := strconv.Atoi(r.Header.Get(lifetimeHeader))
	text, found := a.Metadata[strings.TrimPrefix(r.URL.Path, "/latest/meta-data/")]
	switch wantsToken := r.Method == http.MethodPut && r.URL.Path == "/latest/api/token"; {
	case wantsToken && (a.TokenStatus != 0 || r.Header.Get("X-Forwarded-For") != ""):
		w.WriteHeader(cmp.Or(a.TokenStatus, http.StatusForbidden))
	case wantsToken && (lifetime < 1 || lifetime > 21600):
		w.WriteHeader(http.StatusBadRequest)
	case wantsToken:
		w.Header().Set(lifetimeHeader, strconv.Itoa(lifetime))
		fmt.Fprint(w, a.MetadataToken)
	case r.Header.Get("X-aws-ec2-metadata-token") != a.MetadataToken:
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/latest/dynamic/instance-identity/document":
		_, _ = w.Write(marshal(map[string]string{
			"accountId": "000011112222", "instanceId": "i-0abc", "instanceType": "t4g.small", "imageId": "ami-0def",
			"region": Region, "availabilityZone": Region + "a", "privateIp": "192.0.2.7", "pendingTime": "2026-01-02T03:04:05Z",
		}))
	case found:
		fmt.Fprint(w, text)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (a *Account) getParameter(r request) ([]byte, *awsconfig.Error) {
	text, found := a.Parameters[r.Name]
	if !found {
		return nil, refusal("ParameterNotFound", "")
	}
	if !r.WithDecryption {
		text = "AQICAH-ciphertext"
	}
	return marshal(map[string]map[string]string{"Parameter": {"Name": r.Name, "Type": "SecureString", "Value": text}}), nil
}

func (a *Account) getSecretValue(r request) ([]byte, *awsconfig.Error) {
	switch text, found := a.Secrets[[2]string{r.SecretID, cmp.Or(r.VersionStage, "AWSCURRENT")}]; {
	case !found:
		return nil, refusal("ResourceNotFoundException", "Secrets Manager can't find the specified secret.")
	case utf8.ValidString(text):
		return marshal(map[string]string{"SecretString": text}), nil
	default:
		return marshal(map[string][]byte{"SecretBinary": []byte(text)}), nil
	}
}

func (a *Account) createLogGroup(r request) ([]byte, *awsconfig.Error) {
	if a.Logs[r.LogGroupName] != nil {
		return nil, refusal("ResourceAlreadyExistsException", "The specified log group already exists")
	}
	a.Logs[r.LogGroupName] = map[string][]LogEvent{}
	return nil, nil
}

func (a *Account) createLogStream(r request) ([]byte, *awsconfig.Error) {
	switch group := a.Logs[r.LogGroupName]; {
	case r.LogStreamName == "" || strings.ContainsAny(r.LogStreamName, ":*"):
		return nil, refusal("InvalidParameterException", "logStreamName must match [^:*]*")
	case group == nil:
		return nil, refusal("ResourceNotFoundException", "The specified log group does not exist.")
	case group[r.LogStreamName] != nil:
		return nil, refusal("ResourceAlreadyExistsException", "The specified log stream already exists")
	default:
		group[r.LogStreamName] = []LogEvent{}
		return nil, nil
	}
}

func (a *Account) putLogEvents(r request) ([]byte, *awsconfig.Error) {
	events, size := r.LogEvents, 0
	for _, event := range events {
		size += len(event.Message) + 26
	}
	switch {
	case a.Logs[r.LogGroupName][r.LogStreamName] == nil:
		return nil, refusal("ResourceNotFoundException", "The specified log stream does not exist.")
	case len(events) == 0 || len(events) > 10000 || size > 1048576 || slices.ContainsFunc(events, func(e LogEvent) bool { return e.Message == "" }):
		return nil, refusal("InvalidParameterException", "The batch is empty or too large.")
	case !slices.IsSortedFunc(events, func(a, b LogEvent) int { return cmp.Compare(a.Timestamp, b.Timestamp) }):
		return nil, refusal("InvalidParameterException", "Log events in a single PutLogEvents request must be in chronological order.")
	case events[len(events)-1].Timestamp-events[0].Timestamp > (24 * time.Hour).Milliseconds():
		return nil, refusal("InvalidParameterException", "The batch of log events cannot span more than 24 hours.")
	}
	rejected := map[string]int{}
	for i, event := range events {
		switch age := time.Since(time.UnixMilli(event.Timestamp)); {
		case age > fortnight:
			rejected["tooOldLogEventEndIndex"] = i + 1
		case age < -2*time.Hour:
			rejected["tooNewLogEventStartIndex"] = i
			return marshal(map[string]map[string]int{"rejectedLogEventsInfo": rejected}), nil
		default:
			a.Logs[r.LogGroupName][r.LogStreamName] = append(a.Logs[r.LogGroupName][r.LogStreamName], event)
		}
	}
	if len(rejected) == 0 {
		return []byte("{}"), nil
	}
	return marshal(map[string]map[string]int{"rejectedLogEventsInfo": rejected}), nil
}

func (a *Account) putMetricData(r request) ([]byte, *awsconfig.Error) {
	isBad := func(d Datum) bool {
		age := time.Since(time.Unix(int64(d.Timestamp), 0))
		return d.MetricName == "" || len(d.MetricName) > 255 || len(d.Dimensions) > 30 || age > fortnight || age < -2*time.Hour
	}
	switch {
	case r.Namespace == "" || len(r.MetricData) == 0:
		return nil, refusal("MissingParameter", "Namespace and MetricData are required.")
	case strings.HasPrefix(r.Namespace, "AWS/") || len(r.MetricData) > 1000 || r.size > 1<<20 || slices.ContainsFunc(r.MetricData, isBad):
		return nil, refusal("InvalidParameterValue", "A parameter is out of range.")
	}
	a.Metrics = append(a.Metrics, r.MetricData...)
	return nil, nil
}
