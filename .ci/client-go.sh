#!/usr/bin/env bash
# client-go.sh GOPATH: fills that GOPATH with client-go and what it imports.
#
# Debian 12 has no package of client-go, but the source of its kubectl holds it. apt fetches that
# from the archives that it already uses, with lists of our own, so that its setup is not touched.
set -euo pipefail
gopath=$1
mkdir -p "$gopath"
scratch=$(mktemp -d "$gopath/fetching.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial empty

# shellcheck disable=SC2016 # apt expands these.
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' \
  'Origin: Debian' 'Identifier: Packages' 'Component: main' | sort -u >sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o "Dir::State::Lists=$scratch/lists"
  -o "Dir::Etc::SourceParts=$scratch/empty" -o "Dir::Cache=$scratch/empty")
"${apt[@]}" update
"${apt[@]}" source --download-only kubernetes

tar -xf kubernetes_*.orig.tar.* --strip-components=1 --wildcards --no-wildcards-match-slash \
  '*/vendor' '*/staging/src/k8s.io/'{api,apimachinery,client-go}
find vendor/k8s.io -maxdepth 1 -type l -delete
mv staging/src/k8s.io/* vendor/k8s.io/
mv vendor "$gopath/src"
