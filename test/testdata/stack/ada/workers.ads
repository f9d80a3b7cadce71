package Workers is
   task type Painter;
   task Printer;
end Workers;
