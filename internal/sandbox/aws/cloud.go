// Package aws simulates one AWS account behind an http.Handler.
package aws

import (
	"context"
	"net/http"
)

// Cloud is a simulated account.
type Cloud struct{ opts Options }

// New creates an account.
func New(opts Options) (*Cloud, error) { return &Cloud{opts.withDefaults()}, nil }

// Options returns the account's options, with defaults filled in.
func (c *Cloud) Options() Options { return c.opts }

// Close stops the account's timers and releases waiting calls.
func (c *Cloud) Close() {}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusNotImplemented)
}

// Instances returns every instance ever launched, in order of launch.
func (c *Cloud) Instances() []Instance { return nil }

// Instance returns one instance.
func (c *Cloud) Instance(id string) (Instance, bool) { return Instance{}, false }

// Watch delivers every existing instance, then a snapshot after each change, in order and without loss.
// The channel closes when ctx ends or the cloud closes.
func (c *Cloud) Watch(ctx context.Context) <-chan Instance { return nil }
