// Package loop runs work that follows the clock rather than any one object.
package loop

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Every runs pass on the leader: at once, and then a period after each pass ends.
func Every(m manager.Manager, name string, period time.Duration, pass func(context.Context) error) error {
	return m.Add(manager.RunnableFunc(func(ctx context.Context) error {
		ctx = log.IntoContext(ctx, m.GetLogger().WithValues("controller", name))
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := pass(ctx); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "pass failed")
			}
		}, period)
		return nil
	}))
}
