package autoscaling_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/karpenter-tenon/tenon/internal/sandbox/aws"
	"github.com/karpenter-tenon/tenon/internal/sandbox/aws/awstest"
	"github.com/karpenter-tenon/tenon/pkg/awsclient"
	"github.com/karpenter-tenon/tenon/pkg/model/notice"
	"github.com/karpenter-tenon/tenon/pkg/providers/autoscaling"
)

func TestHangingCallsGiveUpBeforeTheShortestHookTimesOut(t *testing.T) {
	account := awstest.Start(t, aws.Options{Grants: []string{"autoscaling:*"}})
	defer account.Cloud.Inject(aws.Fault{Hang: true})()
	p := autoscaling.New(awsclient.New(account.Config).AutoScaling)
	hook, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()

	const id = "i-0123456789abcdef0"
	drain := notice.Hook{Group: "system", Name: "drain"}
	var calls sync.WaitGroup
	for name, call := range map[string]func() error{
		"Member":    func() error { _, err := p.Member(hook, id); return err },
		"Hooks":     func() error { _, err := p.Hooks(hook, drain.Group); return err },
		"Heartbeat": func() error { _, err := p.Heartbeat(hook, id, drain); return err },
		"Complete":  func() error { return p.Complete(hook, id, drain) },
	} {
		calls.Go(func() {
			if err := call(); !errors.Is(err, context.DeadlineExceeded) || hook.Err() != nil {
				t.Errorf("%s gave %v, and the hook %v", name, err, hook.Err())
			}
		})
	}
	calls.Wait()
}
