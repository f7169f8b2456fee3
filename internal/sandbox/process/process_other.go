//go:build !linux

package process

import "syscall"

// Only Linux has a parent-death signal: elsewhere a parent that is killed outright leaves its children running.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
