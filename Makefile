EXTENSION = sync_index
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
MODULE_big = sync_index

# The install script joins each folder's SQL in this order.
FOLDERS = text index domain capture run search exchange operate
SOURCES := $(wildcard src/*.c $(FOLDERS:%=src/%/*.c))
OBJS = $(SOURCES:.c=.o)
DECLARATIONS := $(wildcard src/*.sql) $(foreach folder,$(FOLDERS),$(sort $(wildcard src/$(folder)/*.sql)))
# It protects every table, so it comes last.
DECLARATIONS := $(filter-out %/protect.sql,$(DECLARATIONS)) src/operate/protect.sql
DATA_built = $(EXTENSION)--$(EXTVERSION).sql

PG_CONFIG ?= pg_config
export PG_CONFIG

# These install what they need and use throw-away servers, so they cannot count on PGXS being there.
JOBS = test sanitize fuzz demo bench lint deb dist
.PHONY: $(JOBS)

ifneq ($(filter-out $(JOBS),$(or $(MAKECMDGOALS),all)),)
LIBRARIES = icu-uc icu-i18n libxxhash
PG_CPPFLAGS = -Isrc $(shell pkg-config --cflags $(LIBRARIES))
PG_CFLAGS = -std=gnu23 -MMD -MP -fno-semantic-interposition
SHLIB_LINK = $(shell pkg-config --libs $(LIBRARIES)) -lm -Wl,--version-script=src/exports.map
EXTRA_CLEAN = $(OBJS:.o=.d)

PGXS := $(shell $(PG_CONFIG) --pgxs)
# Nothing here gains from JIT inlining, and bitcode would make clang a build dependency.
override with_llvm = no
include $(PGXS)

override CFLAGS += -Wno-declaration-after-statement

ifneq ($(shell test "$$($(CC) -dumpversion | cut -d. -f1)" -ge 16 && echo new),new)
$(error sync_index needs GCC 16 or later, which "$(CC)" is not; choose one with CC=)
endif

$(DATA_built): $(DECLARATIONS)
	cat $^ > $@

-include $(OBJS:.o=.d)
endif

test:
	@scripts/packages test
	scripts/test $(TESTS)

sanitize fuzz: export COPT += -fsanitize=address,undefined -fno-sanitize-recover=all

# The sanitizer's own memory would fail the tests that measure a run's, and packages are built
# without it.
sanitize:
	@scripts/packages test
	scripts/test --ignore=test/test_memory.py --ignore=test/test_packages.py $(TESTS)

fuzz: export FUZZ_ROUNDS ?= 5000
fuzz: export FUZZ_SEED ?= $(shell date +%s)
fuzz:
	@scripts/packages test
	scripts/test --capture=no test/test_damage.py -k survives_damage

demo:
	@scripts/packages demo
	@demo/run

bench:
	@scripts/packages bench
	bench/run $(BENCH)

lint:
	@scripts/packages lint
	scripts/lint

deb:
	@scripts/packages deb
	scripts/deb $(EXTVERSION)

dist: RELEASE = $(EXTENSION)-$(EXTVERSION)
dist:
	@mkdir -p build
	git archive --prefix=$(RELEASE)/ --output=build/$(RELEASE).zip HEAD
