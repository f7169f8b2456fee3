#!/bin/sh
# Installs the named programs into .tools/bin, unless they are there already.
#
# They come from conda-forge if micromamba, mamba or conda is on PATH. Otherwise, or if that fails, they are built
# from the modules under hack/tools. TOOLS_FROM=conda or TOOLS_FROM=go allows only that way.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/.tools
from=${TOOLS_FROM:-}
actionlint_version=1.7.12
# As in the Makefile. golangci-lint reads only code for a Go that is no newer than the one it was built with.
export GOTOOLCHAIN=go1.27.3

fail() {
	echo "$0: $*" >&2
	exit 1
}

conda_package() {
	case $1 in
	etcd) echo etcd ;;
	kube-apiserver | kube-scheduler | kube-controller-manager) echo kubernetes-server=1.34.3 ;;
	kubectl) echo kubernetes-client=1.34.3 ;;
	helm) echo kubernetes-helm=4.2.0 ;;
	actionlint) echo "actionlint=$actionlint_version" ;;
	golangci-lint) ;; # conda-forge's is built with a Go that is too old to read this project's
	*) fail "unknown program $1" ;;
	esac
}

# Each set of programs gets an environment of its own, so that adding one never changes another.
from_conda() {
	conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
	prefix=$tools/conda/$1
	packages=$(for name; do conda_package "$name"; done | sort -u)
	[ -n "$packages" ] || return 1
	echo "Installing $* from conda-forge." >&2
	rm -rf "$prefix"
	# shellcheck disable=SC2086 # one word per package
	"$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $packages >&2 || return 1
	for name; do
		[ -x "$prefix/bin/$name" ] || return 1
		ln -sf "../conda/$1/bin/$name" "$tools/bin/$name"
	done
}

from_go() {
	echo "Building $* with Go. This happens once, and can take some minutes." >&2
	for name; do
		module=$root/hack/tools
		ldflags='-s -w'
		case $name in
		etcd) package=go.etcd.io/etcd/server/v3 ;;
		helm) package=helm.sh/helm/v4/cmd/helm ;;
		actionlint)
			GOBIN=$tools/bin go install "github.com/rhysd/actionlint/cmd/actionlint@v$actionlint_version"
			continue
			;;
		golangci-lint)
			module=$module/lint
			package=github.com/golangci/golangci-lint/v2/cmd/golangci-lint
			;;
		*)
			package=k8s.io/kubernetes/cmd/$name
			# Without a stamp these programs report v0.0.0.
			version=$(go -C "$module" list -m -f '{{.Version}}' k8s.io/kubernetes)
			minor=$(echo "$version" | cut -d. -f2)
			stamp=k8s.io/component-base/version
			ldflags="$ldflags -X $stamp.gitVersion=$version -X $stamp.gitMajor=1 -X $stamp.gitMinor=$minor"
			;;
		esac
		echo "  $name" >&2
		CGO_ENABLED=0 go -C "$module" build -buildvcs=false -ldflags "$ldflags" -o "$tools/bin/$name.partial" "$package"
		mv -f "$tools/bin/$name.partial" "$tools/bin/$name"
	done
}

for name; do
	shift
	conda_package "$name" >/dev/null
	[ -x "$tools/bin/$name" ] || set -- "$@" "$name"
done
[ $# -gt 0 ] || exit 0

mkdir -p "$tools/bin"
case $from in
conda) from_conda "$@" || fail "could not install $* with micromamba, mamba or conda" ;;
go) from_go "$@" ;;
'') from_conda "$@" || from_go "$@" ;;
*) fail "TOOLS_FROM must be conda or go, not $from" ;;
esac
