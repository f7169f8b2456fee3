package cache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	clocktesting "k8s.io/utils/clock/testing"
)

// counter answers with the number of calls so far.
type counter struct {
	calls atomic.Int32
	gate  chan struct{}
	err   error
}

func (c *counter) fetch(context.Context) (int32, error) {
	n := c.calls.Add(1)
	if c.gate != nil {
		<-c.gate
	}
	return n, c.err
}

func TestAnswerLastsUntilItExpiresOrIsTooOldForTheCaller(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	cache, source := New[int32](clock, time.Minute), &counter{}
	expect := func(why, key string, since time.Time, want int32) {
		t.Helper()
		if got, err := cache.Get(t.Context(), key, since, source.fetch); got != want || err != nil {
			t.Fatalf("%s: got answer %d, %v; want %d", why, got, err, want)
		}
	}
	expect("first", "a", time.Time{}, 1)
	expect("another key", "b", time.Time{}, 2)
	clock.Step(59 * time.Second)
	expect("within its life", "a", time.Time{}, 1)
	expect("too old for the caller", "a", clock.Now(), 3)
	clock.Step(time.Second)
	expect("expired", "b", time.Time{}, 4)
	cache.Forget("a")
	expect("forgotten", "a", time.Time{}, 5)
	expect("after the clock was set back", "a", clock.Now().Add(time.Hour), 6)
}

func TestFailureIsSharedBriefly(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	cache, source := New[int32](clock, time.Hour), &counter{err: errors.New("down")}
	for range 3 {
		if n, err := cache.Get(t.Context(), "a", time.Time{}, source.fetch); n != 1 || err == nil {
			t.Fatalf("got call %d, %v; want the first call's failure", n, err)
		}
	}
	source.err = nil
	clock.Step(failureTTL)
	if _, err := cache.Get(t.Context(), "a", time.Time{}, source.fetch); err != nil {
		t.Errorf("the failure outlived its time: %v", err)
	}
}

func TestCancelledCallIsNotRemembered(t *testing.T) {
	cache := New[int32](clocktesting.NewFakeClock(time.Now()), time.Hour)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = cache.Get(ctx, "a", time.Time{}, (&counter{err: ctx.Err()}).fetch)
	if _, err := cache.Get(t.Context(), "a", time.Time{}, (&counter{}).fetch); err != nil {
		t.Errorf("one caller's cancellation reached the next: %v", err)
	}
}

func TestCallUnderWayServesOnlyThoseItIsNewEnoughFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := clocktesting.NewFakeClock(time.Now())
		cache, source := New[int32](clock, time.Minute), &counter{gate: make(chan struct{})}
		answers := make([]int32, 5)
		var callers sync.WaitGroup
		for i := range answers {
			var since time.Time
			if i >= 2 {
				clock.Step(time.Second)
				since = clock.Now()
			}
			callers.Go(func() { answers[i], _ = cache.Get(t.Context(), "a", since, source.fetch) })
			synctest.Wait()
		}
		close(source.gate)
		callers.Wait()
		if diff := cmp.Diff([]int32{1, 1, 2, 2, 2}, answers); diff != "" {
			t.Errorf("which call answered each caller (-want +got):\n%s", diff)
		}
	})
}
