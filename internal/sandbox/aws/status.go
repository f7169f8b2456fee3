package aws

import (
	"cmp"
	"fmt"
	"time"

	"github.com/karpenter-tenon/tenon/internal/sandbox/aws/wire"
)

// Check is one of EC2's status checks.
type Check string

// The status checks.
const (
	SystemCheck   Check = "system"
	InstanceCheck Check = "instance"
	EBSCheck      Check = "ebs"
)

// FailStatusCheck makes DescribeInstanceStatus report a check as failed since some time; zero is now.
func (c *Cloud) FailStatusCheck(id string, check Check, since time.Time) error {
	return c.edit(id, func(i *instance) error {
		if check != SystemCheck && check != InstanceCheck && check != EBSCheck {
			return fmt.Errorf("%q is not a status check: use system, instance or ebs", check)
		}
		if i.notices.failing == nil {
			i.notices.failing = map[Check]time.Time{}
		}
		i.notices.failing[check] = cmp.Or(since, time.Now())
		return nil
	})
}

// PassStatusChecks makes an instance healthy again.
func (c *Cloud) PassStatusChecks(id string) error {
	return c.edit(id, func(i *instance) error {
		i.notices.failing = nil
		return nil
	})
}

// result returns a check's summary and its reachability detail.
func (check Check) result(i *instance) (status, reachability string) {
	switch {
	case i.State != Running:
		return "not-applicable", ""
	case i.notices.failing[check].IsZero():
		return "ok", "passed"
	}
	return "impaired", "failed"
}

func (check Check) status(i *instance) []string {
	status, _ := check.result(i)
	return []string{status}
}

func (check Check) reachability(i *instance) []string {
	_, reachability := check.result(i)
	return []string{reachability}
}

func (check Check) write(x *wire.XML, name string, i *instance) {
	status, reachability := check.result(i)
	x.Element(name, func() {
		x.Str("status", status)
		if reachability != "" {
			wire.Items(x, "details", []string{reachability}, func(result string) {
				x.Str("name", "reachability")
				x.Str("status", result)
				x.Time("impairedSince", i.notices.failing[check])
			})
		}
	})
}

var statusListing = listing[*instance]{
	set: "instanceStatusSet", idParam: "InstanceId", notFound: "InvalidInstanceID.NotFound", minPage: 5, maxPage: 1000,
	key: func(i *instance) string { return i.ID },
	filters: map[string]field[*instance]{
		"availability-zone":            instanceListing.filters["availability-zone"],
		"instance-state-name":          instanceListing.filters["instance-state-name"],
		"system-status.status":         SystemCheck.status,
		"system-status.reachability":   SystemCheck.reachability,
		"instance-status.status":       InstanceCheck.status,
		"instance-status.reachability": InstanceCheck.reachability,
		"attached-ebs-status.status":   EBSCheck.status,
		"event.code": func(i *instance) []string {
			return each(i.notices.maintenance, func(m *maintenance) string { return m.code })
		},
	},
}

func (c *Cloud) describeInstanceStatus(r *request) *wire.Error {
	ids := r.form.Strings("InstanceId")
	if len(ids) > 100 {
		return invalid("At most 100 instance IDs can be named in one call")
	}
	if _, err := c.findInstances(ids...); err != nil {
		return err
	}
	l, x := statusListing, &r.out
	if !r.form.Bool("IncludeAllInstances") {
		l.only = func(i *instance) bool { return i.State == Running }
	}
	return l.reply(c, r, where(c.instances, (*instance).listed), func(i *instance) {
		x.Str("instanceId", i.ID)
		x.Str("availabilityZone", i.Zone)
		x.Str("availabilityZoneId", i.ZoneID)
		i.State.write(x, "instanceState")
		SystemCheck.write(x, "systemStatus", i)
		InstanceCheck.write(x, "instanceStatus", i)
		EBSCheck.write(x, "attachedEbsStatus", i)
		if len(i.notices.maintenance) > 0 {
			wire.Items(x, "eventsSet", i.notices.maintenance, func(m *maintenance) {
				x.Str("instanceEventId", m.id)
				x.Str("code", m.code)
				x.Str("description", m.description())
				x.Time("notBefore", m.notBefore)
				x.Time("notAfter", m.notAfter())
			})
		}
	})
}
