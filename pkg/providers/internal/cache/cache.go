// Package cache remembers answers from AWS, so that cost follows distinct questions rather than those who ask.
package cache

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/utils/clock"
)

// failureTTL lets the classes that share a selector share its failure too, instead of each trying in turn.
const failureTTL = 5 * time.Second

// Cache holds one answer for each key. Callers share the answers, and must not change them.
type Cache[V any] struct {
	clock   clock.PassiveClock
	ttl     time.Duration
	flights singleflight.Group

	mu      sync.Mutex
	entries map[string]entry[V]
}

type entry[V any] struct {
	value   V
	err     error
	asked   time.Time // when the call began: the answer may lack anything that happened later
	expires time.Time
}

// New returns a cache whose answers last for ttl.
func New[V any](clk clock.PassiveClock, ttl time.Duration) *Cache[V] {
	return &Cache[V]{clock: clk, ttl: ttl, entries: map[string]entry[V]{}}
}

// Get returns the answer for key from a call that began no earlier than since, which must not lie in the future.
// If there is none, it calls fetch, once for all who wait on that key.
func (c *Cache[V]) Get(ctx context.Context, key string, since time.Time, fetch func(context.Context) (V, error)) (V, error) {
	for {
		shared, _, _ := c.flights.Do(key, func() (any, error) {
			if e, ok := c.lookup(key, since); ok {
				return e, nil
			}
			e := entry[V]{asked: c.clock.Now()}
			if e.asked.Before(since) { // the clock was set back
				e.asked = since
			}
			e.value, e.err = fetch(ctx)
			if ctx.Err() == nil {
				c.store(key, e)
			}
			return e, nil
		})
		// A call that was already under way is too old. Those who find so share the next one.
		if e := shared.(entry[V]); !e.asked.Before(since) {
			return e.value, e.err
		}
	}
}

// Peek returns a good answer that is no older than since, if the cache has one.
func (c *Cache[V]) Peek(key string, since time.Time) (V, bool) {
	e, ok := c.lookup(key, since)
	return e.value, ok && e.err == nil
}

// Put records an answer that was learned some other way, by a call that began at asked.
func (c *Cache[V]) Put(key string, value V, asked time.Time) {
	c.store(key, entry[V]{value: value, asked: asked})
}

// Forget drops the answer for key.
func (c *Cache[V]) Forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, key)
}

func (c *Cache[V]) lookup(key string, since time.Time) (entry[V], bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	return e, ok && !e.asked.Before(since) && c.clock.Now().Before(e.expires)
}

func (c *Cache[V]) store(key string, e entry[V]) {
	now := c.clock.Now()
	e.expires = e.asked.Add(c.ttl)
	if e.err != nil {
		e.expires = now.Add(failureTTL)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(_ string, old entry[V]) bool { return !now.Before(old.expires) })
	if old, ok := c.entries[key]; !ok || !e.asked.Before(old.asked) {
		c.entries[key] = e
	}
}
