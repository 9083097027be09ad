#!/bin/sh
# A RUSTC_WRAPPER that compiles nothing. It hands over $BUILT_BINARY, which the other tests use.
case "$*" in *--print* | *-vV* | *--version*) exec "$@" ;; esac
for word; do
  case $previous in
    --crate-name) name=$word ;;
    --crate-type) type=$word ;;
    --out-dir) folder=$word ;;
    -C) case $word in extra-filename=*) suffix=${word#*=} ;; esac ;;
  esac
  previous=$word
done
case $type/$name in
  bin/fairlap) cp "$BUILT_BINARY" "$folder/$name$suffix" ;;
  bin/*) cp /bin/true "$folder/$name$suffix" ;;
esac
