package kubelet

import (
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// ShutdownAnnotation gives the time, such as "20s", that a pod takes to exit after SIGTERM. The default is none.
	ShutdownAnnotation = "sandbox.tenon.sh/shutdown-time"
	// StageLabel keeps a pod from becoming ready when its value is "unhealthy". Karpenter's own test suites use it.
	StageLabel = "kwok.x-k8s.io/stage"

	// minimumGrace is what a kubelet leaves between SIGTERM and SIGKILL when a hook has used up the grace period.
	minimumGrace = 2 * time.Second
)

// Outcome is how a pod ended.
type Outcome string

// The outcomes. A pod that still runs has none.
const (
	Exited           Outcome = "exited"             // by itself, after SIGTERM
	Killed           Outcome = "killed"             // its grace period ran out, or it was force-deleted
	DiedWithInstance Outcome = "died with instance" // it was running when the power went
)

// PodRecord is what happened to a pod on its node. A zero time has not come.
type PodRecord struct {
	UID                  types.UID
	Namespace, Name      string
	NodeName, InstanceID string
	// Terminating is when the kubelet saw the deletion and started the preStop hooks.
	Started, Terminating, SIGTERM, Ended time.Time
	Outcome                              Outcome
}

// podRun is a started pod. Fleet.mu guards its record and deadline; the rest belongs to its node's worker.
type podRun struct {
	PodRecord
	volumes           []corev1.UniqueVolumeName
	preStop, shutdown time.Duration
	deadline          time.Time // the end of the grace period
	report, removal   write
}

// terminate starts the grace period, or shortens it.
func (r *podRun) terminate(now time.Time, grace time.Duration) {
	if r.Terminating.IsZero() {
		r.Terminating, r.deadline = now, now.Add(grace)
	}
	r.deadline = earlier(r.deadline, now.Add(grace))
}

// advance records what has happened by now, and returns when more will. It goes by the plan rather than by when it is
// called, so that a busy machine does not change a pod's fate.
func (r *podRun) advance(now time.Time) (next time.Time) {
	if r.Terminating.IsZero() || r.Outcome != "" {
		return time.Time{}
	}
	if r.SIGTERM.IsZero() {
		due := earlier(r.Terminating.Add(r.preStop), r.deadline)
		if now.Before(due) {
			return due
		}
		r.SIGTERM = due
	}
	allowed := max(r.deadline.Sub(r.SIGTERM), minimumGrace)
	due := r.SIGTERM.Add(min(r.shutdown, allowed))
	if now.Before(due) {
		return due
	}
	r.Ended, r.Outcome = due, Exited
	if r.shutdown > allowed {
		r.Outcome = Killed
	}
	return time.Time{}
}

// end cuts the pod short, unless it has ended already.
func (r *podRun) end(now time.Time, outcome Outcome) {
	if r.advance(now); r.Outcome == "" {
		r.Ended, r.Outcome = now, outcome
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

var sleepCommand = regexp.MustCompile(`\bsleep (\d+(?:\.\d+)?)`)

// preStopTime is the longest sleep among the pod's hooks, native or as a command. Other hooks take no time.
func preStopTime(pod *corev1.Pod) (longest time.Duration) {
	for _, container := range pod.Spec.Containers {
		if container.Lifecycle == nil || container.Lifecycle.PreStop == nil {
			continue
		}
		switch hook := container.Lifecycle.PreStop; {
		case hook.Sleep != nil:
			longest = max(longest, time.Duration(hook.Sleep.Seconds)*time.Second)
		case hook.Exec != nil:
			if match := sleepCommand.FindStringSubmatch(strings.Join(hook.Exec.Command, " ")); match != nil {
				sleep, _ := time.ParseDuration(match[1] + "s")
				longest = max(longest, sleep)
			}
		}
	}
	return longest
}
