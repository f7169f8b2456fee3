package awsclient

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

// errRateLimited is returned for a call that was never sent, because its turn would have come after its deadline.
var errRateLimited = errors.New("held back by the client-side rate limit")

type urgentKey struct{}

// Urgent marks the calls made with the returned context as part of a launch or a termination. When an action's
// bucket runs dry, they are served before background work.
func Urgent(ctx context.Context) context.Context {
	return context.WithValue(ctx, urgentKey{}, true)
}

// quota is a token bucket's size and refill rate per second.
type quota struct {
	size   int
	refill rate.Limit
}

// quotaFor returns EC2's documented bucket for an action, and a conservative one for other services.
func quotaFor(service, action string) quota {
	switch {
	case service == sqs.ServiceID:
		return quota{1000, 1000}
	case service != ec2.ServiceID, strings.HasPrefix(action, "Describe"):
		return quota{100, 20}
	case action == "RunInstances":
		return quota{5, 2}
	case action == "TerminateInstances":
		return quota{100, 5}
	case action == "CreateTags":
		return quota{100, 10}
	default:
		return quota{50, 5}
	}
}

// bucket mirrors one of AWS's. Others in the account drain the real one too, so a throttle halves our rate, and
// each success wins a little back.
type bucket struct {
	*rate.Limiter
	full rate.Limit
}

func newBucket(q quota) *bucket {
	return &bucket{Limiter: rate.NewLimiter(q.refill, q.size), full: q.refill}
}

func (b *bucket) take(ctx context.Context) error {
	if ctx.Value(urgentKey{}) != nil {
		return b.Wait(ctx)
	}
	// Background calls never join the queue: they take a token only when nobody is waiting for it.
	for !b.Allow() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(float64(time.Second) / float64(b.Limit()))):
		}
	}
	return nil
}

func (b *bucket) adapt(throttled bool) {
	switch limit := b.Limit(); {
	case throttled:
		b.SetLimit(max(limit/2, b.full/10))
		if spare := int(b.Tokens()); spare > 0 {
			b.AllowN(time.Now(), spare)
		}
	case limit < b.full:
		b.SetLimit(min(limit+b.full/10, b.full))
	}
}

// limits holds a bucket for each action.
type limits struct {
	buckets sync.Map // operation -> *bucket
}

type operation struct{ service, action string }

func operationOf(ctx context.Context) operation {
	return operation{awsmiddleware.GetServiceID(ctx), awsmiddleware.GetOperationName(ctx)}
}

func (l *limits) bucket(op operation) *bucket {
	b, ok := l.buckets.Load(op)
	if !ok {
		b, _ = l.buckets.LoadOrStore(op, newBucket(quotaFor(op.service, op.action)))
	}
	return b.(*bucket)
}

// add puts the limit inside the retry loop, since each attempt costs a token.
func (l *limits) add(stack *middleware.Stack) error {
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("RateLimit", func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		b := l.bucket(operationOf(ctx))
		if err := b.take(ctx); err != nil {
			return middleware.FinalizeOutput{}, middleware.Metadata{}, fmt.Errorf("%w: %w", errRateLimited, err)
		}
		out, metadata, err := next.HandleFinalize(ctx, in)
		b.adapt(Classify(err) == Throttled || throttledInside(out))
		return out, metadata, err
	}), "Retry", middleware.After)
}

// throttledInside spots the throttling that EC2 reports in the error list of a successful fleet reply.
func throttledInside(out middleware.FinalizeOutput) bool {
	fleet, ok := out.Result.(*ec2.CreateFleetOutput)
	if !ok {
		return false
	}
	for _, entry := range fleet.Errors {
		if Classify(FleetError(entry)) == Throttled {
			return true
		}
	}
	return false
}
