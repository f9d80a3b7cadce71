with Shapes;
with Workers;

procedure Main is
   Painter : Workers.Painter;
   Circle  : Shapes.Circle;
   Tile    : Shapes.Tile;
begin
   Shapes.Draw_Any (Circle);
   Shapes.Draw_Square (Tile);
   Shapes.Move_Circle (Circle);
end Main;
