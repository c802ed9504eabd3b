package feeds

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"tend/internal/host/awsconfig"
	"tend/internal/host/awsconfig/awstest"
	"tend/internal/model/report"
	"tend/internal/observe/feeds/feedtest"
)

func withAWS(t *testing.T) (*node, *awstest.Server) {
	n, aws := newNode(t), awstest.Start(t)
	n.aws = aws.Client(t)
	return n, aws
}

func (n *node) logEvents(aws *awstest.Server) (events []feedtest.Event) {
	aws.With(func(a *awstest.Account) {
		for _, stored := range a.Logs["/tend"]["web1"] {
			events = append(events, feedtest.Event{})
			n.check(json.Unmarshal([]byte(stored.Message), &events[len(events)-1]))
		}
	})
	return events
}

func denying(operation string) func(string) *awsconfig.Error {
	return func(called string) *awsconfig.Error {
		if called != operation {
			return nil
		}
		return &awsconfig.Error{Status: http.StatusBadRequest, Code: "AccessDeniedException", Message: "not allowed"}
	}
}

func TestCloudWatchLogsTakeEventsOfAnySizeAndAge(t *testing.T) {
	n, aws := withAWS(t)
	var names []string
	// They are too old, span days, go back as after a clock was set, and lie ahead.
	for i, hours := range []int{-500, -499, -72, -40, -1, -2, 5} {
		event := repair(fmt.Sprint("dated-", i), "")
		event.Time = time.Now().Add(time.Duration(hours) * time.Hour)
		n.append(event)
		names = append(names, event.Resource.Name)
	}
	for i := range 300 {
		names = append(names, fmt.Sprint(i))
		n.append(repair(fmt.Sprint(i), strings.Repeat("é", 4000)))
	}
	n.start(Options{Backfill: 1000 * time.Hour, CloudWatch: CloudWatchOptions{LogGroup: "/tend"}})()
	events := n.logEvents(aws)
	if n.expectNames(events, names...); n.warned() != "" || aws.Calls("PutLogEvents") > 12 || time.Since(events[0].Time) < 500*time.Hour {
		t.Errorf("it took %d calls, with the warnings %q", aws.Calls("PutLogEvents"), n.warned())
	}
}

func TestAnEventTooLargeForCloudWatchIsRefusedAlone(t *testing.T) {
	small, huge := newRecord(repair("a", "")), newRecord(repair("b", strings.Repeat("x", largestLogBatch)))
	if batch, err := logBatch([]record{small, huge}); len(batch) != 1 || err != nil {
		t.Error(len(batch), err)
	}
	if _, err := logBatch([]record{huge, small}); fmt.Sprintf("%T", err) != "*feeds.refusal" {
		t.Error(err)
	}
}

func TestCloudWatchLogsWaitForPermissionAndTheirGroup(t *testing.T) {
	n, aws := withAWS(t)
	aws.With(func(a *awstest.Account) { a.Fault = denying("CreateLogGroup") })
	n.start(Options{CloudWatch: CloudWatchOptions{LogGroup: "/tend"}})
	n.repairs("a", "b")
	n.awaitWarning("CreateLogGroup: AccessDeniedException: not allowed")
	aws.With(func(a *awstest.Account) { a.Logs["/tend"] = map[string][]awstest.LogEvent{} })
	feedtest.Await(t, "the events", func() bool { return len(n.logEvents(aws)) >= 2 })
	n.expectNames(n.logEvents(aws), "a", "b")
}

func TestCloudWatchMetricsOutlastAnOutage(t *testing.T) {
	n, aws := withAWS(t)
	aws.With(func(a *awstest.Account) { a.Fault = denying("PutMetricData") })
	n.state.Summary.Failed = 4
	stop := n.start(Options{CloudWatch: CloudWatchOptions{Namespace: "Tend", Interval: time.Millisecond}})
	n.CountRun("file", report.Repaired, 0)
	n.awaitFailures(mostDataInRequest/7 + 2)
	n.awaitWarning("AccessDeniedException")
	aws.With(func(a *awstest.Account) { a.Fault = nil })
	n.CountRun("exec", report.Repaired, 0)
	stop()
	aws.With(func(a *awstest.Account) {
		sums := map[string]float64{}
		for _, d := range a.Metrics {
			sums[d.MetricName+" "+d.Dimensions[0].Value] += d.Value
		}
		if len(a.Metrics) <= mostDataInRequest || sums["Repairs web1"] != 2 || sums["FailedResources web1"] != 4*sums["EngineUp web1"] {
			t.Errorf("%d points sum to %v", len(a.Metrics), sums)
		}
	})
}
