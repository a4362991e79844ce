#!/bin/sh
# Start the program in lib/ that has this script's name, with the libraries and the loader beside it.
lib=${0%/*}/lib
exec "$lib/loader" --library-path "$lib" "$lib/${0##*/}" "$@"
