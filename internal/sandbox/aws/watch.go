package aws

import (
	"context"
	"slices"
)

type watcher struct {
	backlog []Instance
	wake    chan struct{}
}

// Watch delivers every existing instance, then a snapshot after each change, in order and without loss.
// The channel closes when ctx ends or the cloud closes.
func (c *Cloud) Watch(ctx context.Context) <-chan Instance {
	defer c.lock()()
	w := &watcher{backlog: c.snapshots(), wake: make(chan struct{}, 1)}
	c.watchers = append(c.watchers, w)
	out := make(chan Instance)
	go func() {
		defer close(out)
		c.deliver(ctx, w, out)
		defer c.lock()()
		c.watchers = slices.DeleteFunc(c.watchers, func(other *watcher) bool { return other == w })
	}()
	return out
}

func (c *Cloud) deliver(ctx context.Context, w *watcher, out chan<- Instance) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	for {
		c.mu.Lock()
		batch := w.backlog
		w.backlog = nil
		c.mu.Unlock()
		for _, i := range batch {
			select {
			case out <- i:
			case <-ctx.Done():
				return
			}
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
			return
		}
	}
}

// changed must follow every change to an instance.
func (c *Cloud) changed(i *instance) {
	i.xml = nil
	for _, w := range c.watchers {
		w.backlog = append(w.backlog, i.Instance)
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}
