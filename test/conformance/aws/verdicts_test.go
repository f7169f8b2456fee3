package main

import (
	"context"
	"errors"
	"io"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/aws/smithy-go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/sandbox/aws"
	"github.com/karpenter-tenon/tenon/internal/sandbox/aws/awstest"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/awsclient"
)

func launched(ids ...string) reply { return reply{ids: ids} }

func refused(code string) reply { return reply{errors: []error{&smithy.GenericAPIError{Code: code}}} }

// The simulator gives one answer to each question. AWS may give any of these.
func TestVerdictsOnOtherAnswers(t *testing.T) {
	first, mismatch := launched("a", "b"), refused("IdempotentParameterMismatch")
	full := reply{ids: make([]string, fullFleet), took: fleetTime}
	for _, test := range []struct {
		got    finding
		want   verdict
		saying string
	}{
		{judgeReplay(first, reply{}, mismatch), passed, "neither instances nor errors"},
		{judgeReplay(first, launched("c", "d"), mismatch), failed, "same request launched 2 more"},
		{judgeReplay(first, first, launched("c")), failed, "changed one launched 1 more"},
		{judgeReplay(first, refused("RequestLimitExceeded"), mismatch), unsettled, "RequestLimitExceeded"},
		{judgeOverlap(refused("IdempotentCallInProgress"), launched("a")), passed, "IdempotentCallInProgress"},
		{judgeOverlap(launched("a"), launched("b")), failed, "launched 1 more"},
		{judgeOverlap(launched("a"), refused("InternalError")), unsettled, "InternalError"},
		{judgeOverlap(refused("Unsupported"), refused("Unsupported")), unsettled, "Unsupported"},
		{judgeShortfall(refused("VcpuLimitExceeded"), 9, awsclient.VCPUQuota, "x"), observed, "It does not"},
		{judgeShortfall(refused("VcpuLimitExceeded"), 9, awsclient.SubnetFull, "x"), unsettled, "did not meet"},
		{judgeLargeFleet(full, fullFleet), passed, "500 launched"},
		{judgeLargeFleet(reply{ids: full.ids, took: 31 * time.Second}, fullFleet), failed, "took 31s"},
	} {
		if test.got.verdict != test.want || !strings.Contains(test.got.detail, test.saying) {
			t.Errorf("got %+v, want %s with %q", test.got, test.want, test.saying)
		}
	}
}

// EC2 answers a replay at once, which must not hide how long the first attempt took.
func TestAFleetThatIsSentAgainTookAsLongAsItsSlowestAttempt(t *testing.T) {
	account := awstest.Start(t, aws.Options{})
	const slow = 500 * time.Millisecond
	account.Cloud.Inject(aws.Fault{Action: "CreateFleet", Times: 1, Delay: slow, Error: "InternalError"})
	s := &session{target: &target{aws: awsclient.New(account.AdminConfig)}, base: &v1.EC2NodeClass{}}
	l := &lab{session: s, allowance: attempts}

	r, err := l.launch(t.Context(), fleet{name: "large", count: 1})
	if err != nil || l.allowance != 0 || r.took < slow {
		t.Errorf("%d attempts took %s; error %v", attempts-l.allowance, r.took, err)
	}
}

func TestNodeWithLessRoomThanPromisedFails(t *testing.T) {
	claim, node := &karpv1.NodeClaim{}, &corev1.Node{}
	claim.Status.Allocatable = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("7Gi")}
	for memory, fails := range map[string]bool{"7Gi": false, "7167Mi": true} {
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}
		if err := asPromised(claim, node); (err != nil) != fails {
			t.Errorf("with %s: %v", memory, err)
		}
	}
}

func TestErrorsAndPanicsFailTheRun(t *testing.T) {
	s := &session{log: log.New(io.Discard, "", 0)}
	results := []result{
		s.judge(t.Context(), check{"error", func(context.Context) (finding, error) {
			return finding{}, errors.New("no")
		}}),
		s.judge(t.Context(), check{"panic", func(context.Context) (finding, error) { panic("no") }}),
	}
	if err := failures(results); err == nil || err.Error() != "2 of 2 checks failed" {
		t.Errorf("got %v from %+v", err, results)
	}
}

func TestNoFleetIsSentBeyondTheAllowance(t *testing.T) {
	l := &lab{allowance: 3}
	if err := l.spend(t.Context(), 2); err != nil {
		t.Fatal(err)
	}
	if _, err := l.send(t.Context(), fleet{count: 2}); err == nil {
		t.Error("4 instances were asked for under an allowance of 3")
	}
}
