package launcher

import (
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/model/launch"
	"github.com/karpenter-tenon/tenon/pkg/model/rollout"
)

// launchCanaries gives as many seats as a rollout has room for one round with its new image, and returns the seats
// that still wait. So an image that EC2 refuses costs a claim one call, and it then gets the good image.
func (l *Launcher) launchCanaries(ctx context.Context, seats []*seat, plan *launch.Plan) []*seat {
	class := seats[0].class
	trial := plan.Rollout(class)
	if seats[0].canary != nil || rollout.Vacancies(class, trial) == 0 {
		return seats
	}
	canaries, err := l.enrol(ctx, seats, trial)
	if err != nil {
		log.FromContext(ctx).Error(err, "could not enrol canaries; launching the last good image", "EC2NodeClass", class.Name)
	}
	if len(canaries) == 0 {
		return seats
	}
	for _, s := range canaries {
		s.class, s.canary = class, &trial.Image
	}
	_, err = l.round(ctx, canaries)
	for _, s := range waiting(canaries) {
		if s.canary = nil; errors.Is(err, ErrInDoubt) {
			s.finish(Launched{}, err)
		} else {
			log.FromContext(ctx).Error(err, "could not launch a canary; launching the last good image", "NodeClaim", s.claim.Name, "image", trial.Image.ID)
		}
	}
	return waiting(seats)
}

// enrol writes canaries into the class's status before they are launched. The optimistic lock is what keeps their
// number exact, across flights and across leaders.
func (l *Launcher) enrol(ctx context.Context, seats []*seat, trial *v1.ImageRollout) ([]*seat, error) {
	var claims, enrolled []string
	for _, s := range seats {
		claims = append(claims, s.claim.Name)
	}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		enrolled = nil
		stored := &v1.EC2NodeClass{}
		if err := l.deps.Reader.Get(ctx, client.ObjectKeyFromObject(seats[0].class), stored); err != nil {
			return err
		}
		class := stored.DeepCopy()
		if r := rollout.For(class, &trial.Image); r != nil && r.Image.ID == trial.Image.ID {
			enrolled = rollout.Enrol(class, r, claims)
		}
		if len(enrolled) == 0 {
			return nil
		}
		return l.deps.Client.Status().Patch(ctx, class, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}))
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(seats), func(s *seat) bool { return !slices.Contains(enrolled, s.claim.Name) }), nil
}
