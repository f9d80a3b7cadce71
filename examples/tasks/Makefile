CC = arm-none-eabi-gcc
CFLAGS = -mcpu=cortex-m3 -mthumb -Os -g -Wall -Wextra -ffunction-sections -fdata-sections
LDFLAGS = -nostartfiles -T mps2.ld -Wl,--gc-sections
INNARDS = innards

.PHONY: run stack clean

firmware.elf: board.c main.c scheduler.c board.h scheduler.h mps2.ld
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) -lm

run: firmware.elf
	qemu-system-arm -M mps2-an385 -display none -serial stdio -no-reboot -kernel $<

stack: firmware.elf
	$(INNARDS) stack --check $<

clean:
	rm -f firmware.elf
