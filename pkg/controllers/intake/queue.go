package intake

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/pkg/apis/report"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/model/notice"
	"github.com/karpenter-tenon/tenon/pkg/providers/instance"
	"github.com/karpenter-tenon/tenon/pkg/providers/queue"
)

const (
	// One receive brings ten messages at most, so a burst needs several at once. An idle queue has one.
	extraReceivers = 7
	maxHandlers    = 200
	// maxInHand is large so that a wave's notices are all saved before the drains that they start crowd the API server.
	maxInHand = 1000
	// maxPerMessage bounds the work on one AWS Health event, which can list many instances.
	maxPerMessage = 20
	maxRetryPause = 30 * time.Second

	// How long a message may wait on the queue: the core's launch timeout, and the longest timeout of a hook.
	awaitClaim = 5 * time.Minute
	awaitNode  = 2 * time.Hour
	// awaitAgent is for the report that will opt a node in, which a message can outrun.
	awaitAgent = 15 * time.Second
)

// errKeep leaves a message on the queue although nothing went wrong.
var errKeep = errors.New("the message stays on the queue")

func (c *Controller) readQueue(ctx context.Context) error {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("controller", "intake.queue"))
	var handlers, receivers errgroup.Group
	handlers.SetLimit(maxInHand)
	receivers.SetLimit(extraReceivers)

	receive := func() (busy bool, err error) {
		messages, err := c.deps.Queue.Receive(ctx)
		for _, m := range messages {
			handlers.Go(func() error { c.handle(ctx, m); return nil })
		}
		return len(messages) > 1, err
	}
	help := func() error {
		for busy := true; busy; {
			busy, _ = receive() // the main loop meets and reports any lasting error
		}
		return nil
	}
	for pause := time.Second; ctx.Err() == nil; {
		busy, err := receive()
		if ctx.Err() != nil {
			break
		}
		setSourceUp(notice.Queue, err == nil)
		if err != nil {
			log.FromContext(ctx).Error(err, "cannot read the interruption queue; its notices are missed until it can be read")
			c.pause(ctx, pause)
			pause = min(2*pause, maxRetryPause)
			continue
		}
		pause = time.Second
		if busy {
			receivers.TryGo(help)
		}
	}
	return errors.Join(receivers.Wait(), handlers.Wait())
}

// handle deletes a message once all its notices are saved, or are known to concern nobody here.
func (c *Controller) handle(ctx context.Context, m queue.Message) {
	// Past this time the message is delivered again, and that delivery takes over.
	ctx, cancel := context.WithTimeout(ctx, queue.Visibility)
	defer cancel()
	logger := log.FromContext(ctx).WithValues("messageID", m.ID)
	if m.Sent.IsZero() {
		m.Sent = c.deps.Clock.Now()
	}

	notices, err := notice.ParseMessage(m.Body, m.Sent)
	if err != nil {
		logger.Error(err, "discarding a malformed message")
		discarded.WithLabelValues("malformed").Inc()
	}
	countMessage(notices)

	var group errgroup.Group
	group.SetLimit(maxPerMessage)
	for _, n := range notices {
		group.Go(func() error {
			err := c.route(ctx, n, c.deps.Clock.Since(m.Sent))
			if err != nil && !errors.Is(err, errKeep) {
				logger.Error(err, "cannot handle a notice yet; its message stays on the queue", "instance", n.InstanceID, "kind", n.Kind)
			}
			return err
		})
	}
	if group.Wait() != nil {
		return
	}
	if len(notices) > 0 {
		queueDuration.Observe(max(c.deps.Clock.Since(notices[0].Issued), 0).Seconds())
	}
	if err := c.deps.Queue.Delete(ctx, m); err != nil {
		logger.Error(err, "cannot delete a message; it will be recognised when it returns")
		return
	}
	deletedMessages.Inc()
}

// route takes a notice from the queue to whatever it concerns.
func (c *Controller) route(ctx context.Context, n notice.Notice, age time.Duration) error {
	// In this order, a claim that gets its instance between the two reads is seen by at least one of them.
	launching, err := c.claim(ctx, unlaunched)
	if err != nil {
		return err
	}
	claim, err := c.claim(ctx, n.InstanceID)
	if err != nil {
		return err
	}
	if claim != nil {
		// The end of an instance that Karpenter has drained is no news, and a scale-down brings hundreds.
		if n.Kind == notice.Terminated && claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrained) {
			return nil
		}
		return client.IgnoreNotFound(c.save(ctx, claim, notice.Queue, []notice.Notice{n}))
	}
	if launching != nil && age < awaitClaim && !n.Kind.Lifecycle() {
		found, err := c.deps.Instances.Describe(ctx, n.InstanceID)
		_, karpenter := found.Tags[v1.TagNodeClass]
		switch {
		case errors.Is(err, instance.ErrNotFound): // perhaps too new to be seen
			return errKeep
		case err != nil:
			return err
		case karpenter && found.Tags[v1.TagClusterName] == c.options.Scope.Cluster:
			return errKeep
		}
	}
	if !c.options.Unmanaged || (n.Hook != nil && !c.options.Scope.Answers(n.Hook.Name)) {
		return discard()
	}
	return c.routeUnmanaged(ctx, n, age)
}

func (c *Controller) routeUnmanaged(ctx context.Context, n notice.Notice, age time.Duration) error {
	node, err := c.node(ctx, n.InstanceID)
	if err != nil {
		return err
	}
	// An instance that is launched into a warm pool is not meant to join.
	if node == nil || (n.Kind == notice.Launch && n.Detail == notice.WarmPool) {
		return c.answerWithoutNode(ctx, n, age)
	}
	switch ours, err := c.covers(ctx, node, n.InstanceID); {
	case err != nil:
		return err
	case !ours && n.Kind == notice.ScaleIn && age < awaitAgent && node.Annotations[report.Annotation] != "":
		return errKeep
	case !ours:
		return discard()
	case c.options.DryRun:
		c.logDryRun(ctx, n)
		return errKeep
	}
	if err := c.save(ctx, node, notice.Queue, []notice.Notice{n}); !apierrors.IsNotFound(err) {
		return err
	}
	return c.answerWithoutNode(ctx, n, age)
}

// answerWithoutNode releases an instance that has nothing to drain, and waits for one that has yet to join.
func (c *Controller) answerWithoutNode(ctx context.Context, n notice.Notice, age time.Duration) error {
	if n.Hook == nil {
		return discard()
	}
	joining := n.Kind == notice.Launch && n.Detail != notice.WarmPool
	found, err := c.deps.Instances.Describe(ctx, n.InstanceID)
	switch {
	case errors.Is(err, instance.ErrNotFound) && n.Kind == notice.Launch && age < awaitClaim:
		return errKeep // perhaps too new to be seen
	case err != nil && !errors.Is(err, instance.ErrNotFound):
		return err
	case !c.options.Scope.Covers(found.Tags), joining && (age > awaitNode || found.State == instance.StateTerminated):
		return discard()
	case c.options.DryRun:
		c.logDryRun(ctx, n)
		return errKeep
	case joining:
		return errKeep
	}
	if err := c.deps.Groups.Complete(ctx, n.InstanceID, *n.Hook); err != nil {
		return err
	}
	log.FromContext(ctx).Info("completed the lifecycle hook of an instance with no Node", "instance", n.InstanceID, "hook", n.Hook.Name)
	return nil
}

// discard counts a notice that concerns nobody here.
func discard() error {
	discarded.WithLabelValues("foreign").Inc()
	return nil
}
